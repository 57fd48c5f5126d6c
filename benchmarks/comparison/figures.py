"""A run's raw figures, saved after each measurement."""

import json
import sys
from pathlib import Path

Figure = dict[str, float]
Figures = dict[str, dict[str, dict[str, Figure]]]  # by table, input and system


def figures_file(work: Path) -> Path:
    return work / "figures.json"


def read_figures(work: Path) -> Figures:
    return json.loads(file.read_text()) if (file := figures_file(work)).exists() else {}


def record(work: Path, table: str, name: str, system: str, figure: Figure) -> None:
    figures = read_figures(work)
    figures.setdefault(table, {}).setdefault(name, {})[system] = figure
    figures_file(work).write_text(json.dumps(figures, indent=1))
    shown = ", ".join(f"{key} {round(value, 2):g}" for key, value in figure.items())
    print(f"{table}, {name}, {system}: {shown}", file=sys.stderr)


def rate(figure: Figure, unit: str = "texts") -> float:
    return figure[unit] / figure["seconds"]
