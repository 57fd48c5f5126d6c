"""The errors that users are meant to see."""


class UserError(ValueError):
    """Bad input or usage. The message is one line that names the cause."""


class JobError(OSError):
    """A job was rightly asked for, and failed. The same command may work later."""


def first_line(error: BaseException) -> str:
    """A library's error, cut down to fit in a `UserError`."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
