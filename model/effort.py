"""How much doubt it takes to spend more compute on a mention."""

from dataclasses import dataclass

from ..kb_index.errors import UserError

ALWAYS = 2.0


@dataclass(frozen=True)
class Effort:
    prior_floor: float  # candidates with a lower prior are dropped unseen
    read_below: float  # the local reader takes mentions whose shortlist is less sure than this
    option_floor: float  # and leaves out the options that the shortlist puts lower than this
    turn_below: float  # a global turn follows where the local reader is less sure than this
    skim: bool = False  # the model's small encoder reads the texts, if it has one


EFFORTS = {
    "fast": Effort(prior_floor=0.01, read_below=0, option_floor=0, turn_below=0, skim=True),
    "balanced": Effort(prior_floor=0.001, read_below=0.65, option_floor=0.1, turn_below=0.6),
    "full": Effort(prior_floor=0, read_below=ALWAYS, option_floor=0, turn_below=ALWAYS),
}
DEFAULT_EFFORT = "balanced"


def effort_named(name: str) -> Effort:
    if name not in EFFORTS:
        raise UserError(f"unknown effort '{name}'; choose from {', '.join(EFFORTS)}")
    return EFFORTS[name]
