"""Tells the rows that can't be linked from a failure that is no row's fault."""

import uuid
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ..kb_index.errors import JobError, UserError, first_line
from ..model.requests import Request

# Not errors of the system, of memory or of a device. `UserError` is a `ValueError`.
_MAY_BE_A_ROWS = (ValueError, LookupError, ArithmeticError)

T = TypeVar("T")


def isolating(
    step: Callable[[Sequence[Request]], Sequence[T]], requests: Sequence[Request]
) -> tuple[dict[Request, T], dict[Request, str]]:
    """`step`'s result for each request, and its reason for each that it fails on, by halving."""
    results: dict[Request, T] = {}
    reasons: dict[Request, str] = {}

    def attempt(some: Sequence[Request]) -> bool:
        try:
            results.update(zip(some, step(some), strict=True))
        except _MAY_BE_A_ROWS as error:
            if len(some) > 1:
                return False
            reasons[some[0]] = _reason(error)
        return True

    def halve(some: Sequence[Request]) -> None:
        for half in (some[: len(some) // 2], some[len(some) // 2 :]):
            if not attempt(half):
                halve(half)

    def prove_health() -> None:
        """With a plain text that no cache holds. If that fails too, the rows are not to blame."""
        step([Request(f"Paris {uuid.uuid4().int % 10**9}", None)])

    if (distinct := list(dict.fromkeys(requests))) and not attempt(distinct):
        prove_health()
        halve(distinct)
    if reasons:
        prove_health()
    return results, reasons


class BlamedKB:
    """A KB whose failures, such as a damaged page or an expired key, can't pass for a row's."""

    def __init__(self, kb: Any) -> None:
        self._kb = kb

    def __getattr__(self, name: str) -> Any:
        if not callable(member := getattr(self._kb, name)):
            return member

        def call(*arguments: Any, **options: Any) -> Any:
            try:
                return member(*arguments, **options)
            except _MAY_BE_A_ROWS as error:
                raise JobError(first_line(error)) from error

        return call


def _reason(error: Exception) -> str:
    if isinstance(error, UserError):
        return first_line(error).removeprefix("row 1: ")
    return f"the linker failed on this text with {type(error).__name__}: {first_line(error)}"
