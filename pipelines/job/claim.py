"""One job at a time in an output folder, on storage that has no locks.

A job writes a claim and then looks for others, so of two that start together at least one sees
its rival. A killed job leaves its claim behind: on its own machine a lock that died with it shows
that at once, and elsewhere its pulse has stopped.
"""

import random
import re
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

from filelock import FileLock, Timeout

from ...kb_index.errors import JobError
from ...kb_index.locations import Location
from ...transforms.units import STATE, Destination

PULSE_SECONDS = 5
SILENCE_SECONDS = 60  # after which a job on another machine counts as dead
_ATTEMPTS = 4
_CLAIM = re.compile("[0-9a-f]{32}")


@contextmanager
def claimed(folder: Location) -> Iterator[Destination]:
    claims = folder / STATE / "claims"
    for attempt in range(_ATTEMPTS):
        time.sleep(random.uniform(0, 0.2 * attempt))  # two that backed off together must part
        with _claim(claims) as own:
            rivals = [
                name for name in claims.files() if _CLAIM.fullmatch(name) and name != own.name
            ]
            if not any(_is_alive(claims / name, own) for name in rivals):
                for name in rivals:
                    _withdraw(claims / name)
                yield Destination(folder, own)
                return
    raise JobError(f"another job is writing to {folder}; run this one when it has ended")


@contextmanager
def _claim(claims: Location) -> Iterator[Location]:
    claim, ended = claims / uuid.uuid4().hex, Event()

    def beat() -> None:
        while not ended.wait(PULSE_SECONDS):
            with suppress(OSError):
                _pulse(claim).write(b"")

    with ExitStack() as stack:
        stack.callback(_withdraw, claim)
        stack.enter_context(FileLock(_machine_lock(claim)))
        claim.write(b"")
        (heart := Thread(target=beat, daemon=True)).start()
        stack.callback(heart.join)
        stack.callback(ended.set)
        yield claim


def _is_alive(rival: Location, own: Location) -> bool:
    if _machine_lock(rival).exists():
        try:
            with FileLock(_machine_lock(rival), timeout=0):
                return False
        except Timeout:
            return True
        except OSError:  # another user's
            pass
    # Only the storage's own clock is read, as machines' clocks differ.
    first, started = _last_sign(rival), time.monotonic()
    silence = ((_last_sign(own) or 0) - (first or 0)) / 1e9
    while first and silence + time.monotonic() - started < SILENCE_SECONDS:
        time.sleep(PULSE_SECONDS / 5)
        if (latest := _last_sign(rival)) != first:
            return latest is not None
    return False


def _last_sign(claim: Location) -> int | None:
    made = claim.version()
    return made and (_pulse(claim).version() or made).modified_ns


def _withdraw(claim: Location) -> None:
    with suppress(OSError):  # what stays counts as a killed job's
        claim.delete()
        _pulse(claim).delete()
        _machine_lock(claim).unlink(missing_ok=True)


def _pulse(claim: Location) -> Location:
    """Apart from the claim, so that a late beat can't bring back one that was taken over."""
    return Location(claim.scheme, f"{claim.path}.pulse", claim.endpoint)


def _machine_lock(claim: Location) -> Path:
    return Path(tempfile.gettempdir(), f"m3link-{claim.name}.lock")
