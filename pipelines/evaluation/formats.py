"""Figures as people read them, in the terminal and on the page."""

from collections.abc import Sequence

ABSENT = "-"
SIGNIFICANT = 0.05


def percent(share: float | None) -> str:
    return ABSENT if share is None else f"{100 * share:.1f}"


def points(difference: float) -> str:
    return f"{100 * difference:+.1f}"


def bounds(interval: Sequence[float] | None) -> str:
    return ABSENT if interval is None else "-".join(map(percent, interval))


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def verdict(comparison: dict[str, float]) -> str:
    if comparison["p_value"] >= SIGNIFICANT:
        return "within noise"
    return "better" if comparison["difference"] > 0 else "worse"
