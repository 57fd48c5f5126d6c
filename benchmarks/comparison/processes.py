"""Times a process, and watches the memory of all that it starts. Linux only."""

import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread

import psutil

SAMPLE_SECONDS = 0.5  # a sample walks the page tables, on a core that is being timed
THREAD_LIMITS = ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"]


def measure(module: str, *arguments: object, one_thread: bool = False) -> dict[str, float]:
    """Runs `python -m module`, free of this shell's limits on threads."""
    environment = {name: value for name, value in os.environ.items() if name not in THREAD_LIMITS}
    if one_thread:
        environment |= dict.fromkeys(THREAD_LIMITS, "1")
    command = [sys.executable, "-m", module, *map(str, arguments)]
    peaks, done = Counter[str](), Event()

    def watch() -> None:
        nonlocal peaks
        while not done.wait(SAMPLE_SECONDS):
            with suppress(psutil.NoSuchProcess, OSError):  # one of them has just ended
                peaks |= _memory(psutil.Process(process.pid))

    started = time.perf_counter()
    with subprocess.Popen(
        command, cwd=Path(__file__).parents[1], env=environment, stdout=subprocess.DEVNULL
    ) as process:
        Thread(target=watch, daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        done.set()
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return {
        "seconds": seconds,
        "processor_seconds": usage.ru_utime + usage.ru_stime,
        # The kernel's peak for the largest process catches what falls between two samples.
        "peak_gb": max(peaks["Pss"], usage.ru_maxrss) * 1024 / 1e9,
        "heap_gb": peaks["Pss_Anon"] * 1024 / 1e9,
    }


def _memory(root: psutil.Process) -> Counter[str]:
    """In KiB. Pss counts once a page that the processes share; Pss_Anon leaves out mapped files."""
    total = Counter[str]()
    for process in [root, *root.children(recursive=True)]:
        for line in Path(f"/proc/{process.pid}/smaps_rollup").read_text().splitlines()[1:]:
            name, amount, _ = line.split()
            total[name.removesuffix(":")] += int(amount)
    return total
