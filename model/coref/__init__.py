"""Coreference by adaptive clustering: `Resolver` adds clusters and anaphors to linked texts."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .resolver import Resolver

__all__ = ["Resolver"]


def __getattr__(name: str) -> Any:
    if name == "Resolver":  # a job's launch only checks the weights, and needs no SciPy
        from .resolver import Resolver

        return Resolver
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
