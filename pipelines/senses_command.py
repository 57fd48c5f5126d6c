"""`m3link senses`."""

from typing import Any


def add_senses_commands(top: Any) -> None:
    """None yet."""
