"""Speed, memory and accuracy of each effort, the paper's recipe and spaCy, in one run.

Every system gets all the cores that this process may use; `taskset` limits them.
"""

import os
import shlex
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from comparison.figures import figures_file, read_figures
from comparison.plot import draw, headline_points
from comparison.runs import Runs
from comparison.tables import markdown
from comparison.workloads import CORPORA, SYSTEMS

PARTS = [*CORPORA, "labelled", "scaling"]
PLOT = Path(__file__).parents[1] / "docs" / "accuracy-speed.svg"


def absolute(path: str) -> Path:
    return Path(path).resolve()


def parse_arguments() -> Namespace:
    parser = ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=absolute, help="the folder of public sets")
    add("kb", type=absolute, help="an index folder built from DATA/en/kb")
    add("work", type=absolute, help="keeps spaCy's pipeline, the other KBs and figures.json")
    add("--chinese-kb", type=absolute, metavar="KB", help="default: built in WORK")
    add("--only", nargs="*", choices=PARTS, default=PARTS, help="the parts to run")
    add("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS, help="the systems to run")
    add("--keep", action="store_true", help="add to the last run's figures")
    add("--scale", type=float, default=1.0, help="multiplies the sizes of the inputs")
    add("--annotate", type=shlex.split, default=[], metavar="OPTIONS", help="for m3link annotate")
    add("--plot", type=Path, metavar="FILE", help="default: in docs after a whole run, else WORK")
    arguments = parser.parse_args()
    if not (arguments.kb / "kb.json").exists():
        parser.error(f"no KB at {arguments.kb}; build it with `m3link kb build`")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    work, parts, systems = arguments.work, arguments.only, arguments.systems
    work.mkdir(parents=True, exist_ok=True)
    runs = Runs(
        arguments.data,
        arguments.kb,
        work,
        arguments.chinese_kb or work / "kb-zh",
        parts,
        systems,
        arguments.scale,
        arguments.annotate,
    )
    runs.prepare()
    if not arguments.keep:
        figures_file(work).unlink(missing_ok=True)
    started = time.perf_counter()
    runs.in_memory()  # first, as it leaves the libraries and models in the system's file cache
    runs.commands()
    runs.scaling()

    figures, minutes = read_figures(work), (time.perf_counter() - started) / 60
    print(markdown(figures), end="\n\n")
    print(f"Cores: {len(os.sched_getaffinity(0))}. Minutes: {minutes:.1f}.")
    if headline_points(figures):
        whole = parts == PARTS and systems == SYSTEMS and arguments.scale >= 1
        draw(figures, file := arguments.plot or (PLOT if whole else work / PLOT.name))
        print(f"Plot: {file}")


if __name__ == "__main__":
    main()
