"""The paper's recipe: BERT-base, a sequence for each option, and every mention read.

Its heads are untrained, which takes as long. Only its local pass is timed: with its global turns
it would be slower still.
"""

from dataclasses import replace

from m3link.model.config import ModelConfig
from m3link.model.effort import EFFORTS

PAPER = ModelConfig(
    "google-bert/bert-base-uncased",
    layout="paper",
    title_tokens=32,
    description_tokens=128,
    context_tokens=48,
)
EVERY_MENTION = replace(EFFORTS["full"], turn_below=0)
