"""The parts of the annotation job that run where it is launched."""
