"""The figures as Markdown tables. What was not measured is left blank."""

from collections.abc import Iterator
from statistics import fmean

from tabulate import tabulate

from .figures import Figure, Figures, rate
from .workloads import CORPORA, RECIPE, RECIPE_TEXTS, SPACY, SYSTEMS

Row = dict[str, str]


def markdown(figures: Figures) -> str:
    tables = {
        "Whole commands on raw text, start-up included": commands(figures),
        "Start-up: the whole command on one headline": start_up(figures),
        "Raw text in memory, texts a second, loading untimed": in_memory(figures, "raw", "texts"),
        "Gold spans, mentions a second, loading untimed": in_memory(figures, "spans", "mentions"),
        "Peak memory over those runs in memory": peak_memory(figures),
        "Accuracy with gold spans and end-to-end F1, %": accuracy(figures),
        "Scaling of the default effort, start-up excluded": scaling(figures),
    }
    return "\n\n".join(
        f"## {title}\n\n{tabulate(found, 'keys', 'github', disable_numparse=True)}"
        for title, rows in tables.items()
        if (found := list(rows))
    )


def recipe_rate(figures: Figures, corpus: str) -> float | None:
    """Texts a second on labelled texts of the same kind, with their spans given."""
    figure = figures.get("spans", {}).get(CORPORA[corpus].labelled, {}).get(RECIPE)
    return rate(figure) if figure else None


def commands(figures: Figures) -> Iterator[Row]:
    for name, systems in figures.get("command", {}).items():
        spacy = rate(systems[SPACY]) if SPACY in systems else None
        for system, figure in systems.items():
            yield {
                "Input": name,
                "System": system,
                "Texts": f"{figure['texts']:,}",
                "Seconds": f"{figure['seconds']:.1f}",
                "Texts a second": _number(rate(figure)),
                "To the recipe": _times(rate(figure), recipe_rate(figures, name)),
                "To spaCy": _times(rate(figure), spacy),
                "Peak memory": f"{figure['peak_gb']:.2f} GB",
            }


def start_up(figures: Figures) -> Iterator[Row]:
    if systems := figures.get("process", {}).get("start-up"):
        yield {system: f"{figure['seconds']:.1f} s" for system, figure in systems.items()}


def in_memory(figures: Figures, table: str, unit: str) -> Iterator[Row]:
    for name, systems in figures.get(table, {}).items():
        cold = {system: rate(figure, unit) for system, figure in systems.items()}
        recipe = recipe_rate(figures, name) if table == "raw" else cold.get(RECIPE)
        for system, figure in systems.items():
            warm = None if system == RECIPE else figure[f"warm_{unit}"] / figure["warm_seconds"]
            yield {
                "Input": name,
                "System": system,
                unit.title(): f"{figure[unit]:,}",
                "Cold": _number(cold[system]),
                "Warm": _number(warm),
                "Cold to the recipe": _times(cold[system], recipe),
                "Warm to the recipe": _times(warm, recipe),
                "Cold to spaCy": _times(cold[system], cold.get(SPACY)),
            }


def peak_memory(figures: Figures) -> Iterator[Row]:
    if systems := figures.get("process", {}).get("in memory"):
        yield {system: f"{figure['peak_gb']:.2f} GB" for system, figure in systems.items()}


def accuracy(figures: Figures) -> Iterator[Row]:
    for system in SYSTEMS:
        spans, f1 = (_of_system(figures, table, system) for table in ("spans", "f1"))
        row = {name: each["accuracy"] for name, each in spans.items() if "accuracy" in each}
        if english := [name for name in row if name in RECIPE_TEXTS]:
            mentions = [spans[name]["mentions"] for name in english]
            row["English, pooled"] = fmean([row[name] for name in english], mentions)
        row |= {f"F1, {name}": each["f1"] for name, each in f1.items()}
        if row:
            yield {"System": system} | {name: f"{value:.1f}" for name, value in row.items()}


def scaling(figures: Figures) -> Iterator[Row]:
    first = None
    for kb, sizes in figures.get("scaling", {}).items():
        for figure in sizes.values():
            each = 1000 * (figure["seconds"] - figure["start_up"]) / figure["texts"]
            first = first or each
            yield {
                "KB": kb,
                "Rows": f"{figure['texts']:,}",
                "Start-up": f"{figure['start_up']:.1f} s",
                "Time a row": f"{each:.3f} ms",
                "To the first": f"{each / first - 1:+.0%}",
                "Peak memory": f"{figure['peak_gb']:.2f} GB",
                "Without mapped files": f"{figure['heap_gb']:.2f} GB",
            }


def _of_system(figures: Figures, table: str, system: str) -> dict[str, Figure]:
    return {name: each[system] for name, each in figures.get(table, {}).items() if system in each}


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,.{0 if value >= 100 else 1}f}"


def _times(ours: float | None, other: float | None) -> str:
    if not ours or not other:
        return ""
    return f"{ours / other:,.{0 if ours >= 20 * other else 2}f}×"
