"""`m3link model`."""

from typing import Any


def add_model_commands(top: Any) -> None:
    """None yet."""
