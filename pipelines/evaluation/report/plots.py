"""What each plot shows. Positions run from 0 to 1 along each axis; the template draws them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import floor
from typing import NamedTuple

from ..confidence import TARGET_PRECISION
from ..figures import Figures
from ..formats import bounds, percent

_FIFTHS = [(step / 5, f"{20 * step}", "") for step in range(6)]
_SERIES = {
    "accuracy": "This run",
    "baseline_accuracy": "Baseline report",
    "page_view_accuracy": "Most page views",
}


class Point(NamedTuple):
    x: float
    y: float
    hint: str = ""  # a point without one has no dot
    interval: Sequence[float] | None = None
    radius: float = 3.5


class Series(NamedTuple):
    style: str
    name: str
    points: list[Point]


@dataclass(frozen=True)
class Plot:
    x_title: str
    y_title: str
    x_ticks: list[tuple[float, str, str]]  # position, label and a second line
    series: list[Series]

    @property
    def y_ticks(self) -> list[float]:
        """Round values, from below the lowest point up to 1."""
        points = [point for series in self.series for point in series.points]
        lowest = min(point.interval[0] if point.interval else point.y for point in points)
        step = next(step for step in (0.02, 0.05, 0.1, 0.2) if 1 - lowest <= 5 * step + 1e-9)
        first = min(floor(lowest / step + 1e-9), round(1 / step) - 1)
        return [number * step for number in range(first, round(1 / step) + 1)]


def by_group(groups: Sequence[Figures], x_title: str) -> Plot:
    places = [(place + 0.5) / len(groups) for place in range(len(groups))]

    def points(key: str) -> Iterable[Point]:
        for x, group in zip(places, groups, strict=True):
            interval = group.get(f"{key}_interval")
            spread = f" ({bounds(interval)})" if interval else ""
            hint = f"{percent(group[key])}%{spread} of {group['mentions']:,} mentions"
            yield Point(x, group[key], hint, interval)

    ticks = [(x, g["group"], f"n={g['mentions']:,}") for x, g in zip(places, groups, strict=True)]
    drawn = [key for key in _SERIES if groups[0][key] is not None]
    return Plot(x_title, "Accuracy, %", ticks, [Series(k, _SERIES[k], [*points(k)]) for k in drawn])


def reliability(calibration: Figures) -> Plot:
    most = max(each["answers"] for each in calibration["bins"])
    points = [
        Point(
            each["score"],
            each["accuracy"],
            f"{percent(each['accuracy'])}% of {each['answers']:,} answers are right; "
            f"their mean score is {each['score']:.2f}",
            radius=2 + 6 * (each["answers"] / most) ** 0.5,
        )
        for each in calibration["bins"]
    ]
    ideal = Series("guide", "Perfect", [Point(0, 0), Point(1, 1)])
    ticks = [(x, f"{x:.1f}", "") for x, _, _ in _FIFTHS]
    return Plot("Score", "Right, %", ticks, [Series("accuracy", "This run", points), ideal])


def precision_curves(curves: dict[str, Figures]) -> Plot:
    def point(each: Figures, marked: bool) -> Point:
        hint = f"--min-score {each['min_score']:g} keeps {each['links']:,} links"
        return Point(each["coverage"], each["precision"], hint if marked else "")

    series = [
        Series(
            style, name, [point(p, p in (each["at_95"], each["curve"][-1])) for p in each["curve"]]
        )
        for style, (name, each) in zip(("accuracy", "raw"), curves.items(), strict=False)
    ]
    target = [Point(0, TARGET_PRECISION), Point(1, TARGET_PRECISION)]
    return Plot("Links kept, %", "Precision, %", _FIFTHS, [*series, Series("guide", "95%", target)])
