"""The parts of `speed.py` and `commands.py`."""
