"""An evaluation's main figures, for the terminal."""

from ..terminal import plain_table, printable
from .figures import Figures
from .formats import bounds, p_value, percent, points, verdict

POOLED = "All sets"
_HEADERS = ["Set", "Mentions", "Accuracy", "95% interval", "Most viewed", "In KB", "NIL P", "R"]


def named_figures(metrics: Figures) -> list[tuple[str, Figures]]:
    pooled = [(POOLED, metrics["pooled"])] if metrics["pooled"] else []
    return [*metrics["sets"].items(), *pooled]


def summary(metrics: Figures) -> str:
    named = named_figures(metrics)
    table = plain_table([_row(*each) for each in named], [*_HEADERS, "End-to-end P", "R", "F1"])
    changes = [
        f"{name}: {points(c['difference'])} points against the baseline, {verdict(c)} "
        f"({p_value(c['p_value'])}); {c['fixed']:,} fixed, {c['broken']:,} broken."
        for name, figures in named
        if (c := figures["baseline"])
    ]
    notes = [f"{name}: {note}" for name, figures in named for note in figures.get("notes", [])]
    blocks = ["\n".join(map(printable, lines)) for lines in (changes, notes) if lines]
    return "\n\n".join([table, *blocks])


def _row(name: str, figures: Figures) -> list[str]:
    end_to_end = figures.get("end_to_end") or {}
    return [
        name,
        f"{figures['mentions']:,}",
        percent(figures["accuracy"]),
        bounds(figures["accuracy_interval"]),
        *(percent(figures[key]) for key in ("page_view_accuracy", "in_kb_accuracy")),
        *(percent(figures["nil"][key]) for key in ("precision", "recall")),
        *(percent(end_to_end.get(key)) for key in ("precision", "recall", "f1")),
    ]
