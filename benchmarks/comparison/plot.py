"""Accuracy against speed, on raw headlines."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from .figures import Figures, rate
from .tables import recipe_rate
from .workloads import SPACIES, SPACY, SPACY_PRIORS

# No background, and mid tones that show on both white and near-black.
GREY, BLUE, ORANGE = "#7d8590", "#2f81f7", "#d9730d"
LABELS = {SPACY: "spaCy NER and EntityLinker", SPACY_PRIORS: "spaCy, priors only"}
STYLE = {
    "font.size": 11,
    "svg.hashsalt": "m3link",  # the same figures give the same file
    "axes.spines.top": False,
    "axes.spines.right": False,
    **dict.fromkeys(["axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"], GREY),
}


def headline_points(figures: Figures) -> dict[str, tuple[float, float]]:
    speeds, scores = (figures.get(table, {}).get("headlines", {}) for table in ("command", "f1"))
    return {name: (rate(speeds[name]), scores[name]["f1"]) for name in speeds if name in scores}


@mpl.rc_context(STYLE)
def draw(figures: Figures, file: Path) -> None:
    points, figure = headline_points(figures), Figure((6.4, 3.2), layout="constrained")
    axes = figure.subplots()
    ours = sorted(point for name, point in points.items() if name not in SPACIES)
    axes.plot(*zip(*ours, strict=True), color=BLUE, linewidth=1, alpha=0.5)
    for name, point in points.items():
        colour = ORANGE if name in SPACIES else BLUE
        axes.plot(*point, "o", color=colour, markersize=7)
        label = LABELS.get(name, f"m3link {name}")
        rise = -17 if name in ("balanced", SPACY_PRIORS) else 9  # clear of its neighbours
        axes.annotate(label, point, (0, rise), textcoords="offset points", ha="center", c=colour)
    speeds, scores = zip(*points.values(), strict=True)
    if recipe := recipe_rate(figures, "headlines"):
        note = f"← the paper's recipe: {recipe:.1f} a second"
        axes.annotate(note, (0.01, 0.03), xycoords="axes fraction", color=GREY, size=9)
    axes.set(
        xlabel="Raw headlines a second, start-up included",
        ylabel="End-to-end F1, %",
        xlim=(-0.04 * max(speeds), 1.2 * max(speeds)),
        ylim=(min(scores) - 7, max(scores) + 5),
    )
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 5, 10]))
    axes.grid(color=GREY, alpha=0.15)
    figure.savefig(file, transparent=True, metadata={"Date": None, "Creator": None})
