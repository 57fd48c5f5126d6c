"""The paper's models and ablations, as switches on the one cascade. Needs no torch."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Variant:
    shortlist: bool = True  # without it, the reader gets the prior's top K, as in the paper
    reader: bool = True
    binary: bool = False  # each option is read alone, and judged yes or no (Cheng et al.)
    nil_verifier: bool = True  # both of its stages
    turns: bool = True
    reranking: bool = True
    query_update: bool = True
    gate: str = "gate"  # a key of `turns.GATES`
    history_flow: bool = True  # without it, the history is the last choice alone

    @property
    def offers_nil(self) -> bool:
        """Whether a mention that has a candidate may still be NIL."""
        return self.nil_verifier or self.binary or not self.reader


_FULL = Variant(shortlist=False)
_LOCAL = replace(_FULL, turns=False)
_BASE = replace(_LOCAL, nil_verifier=False)

DEFAULT_VARIANT = "cascade"
VARIANTS = {
    DEFAULT_VARIANT: Variant(),
    "prior": replace(_BASE, reader=False),
    "binary": replace(_BASE, binary=True),
    "base": _BASE,
    "local": _LOCAL,
    "full": _FULL,
    "no-nil-verifier": replace(_FULL, nil_verifier=False),
    "no-reranking": replace(_FULL, reranking=False),
    "no-query-update": replace(_FULL, query_update=False),
    "concatenation": replace(_FULL, gate="concatenation"),
    "gru": replace(_FULL, gate="gru"),
    "last-history": replace(_FULL, history_flow=False),
}
