"""Work units, and the files that each has in the output folder."""

import re
from dataclasses import dataclass

from ..kb_index.errors import JobError
from ..kb_index.locations import Location, Version

STATE = "_m3link"
WORK = f"{STATE}/work"  # emptied when a job succeeds
RECORDS = f"{WORK}/records"
REJECTED = "_rejected"
_NAME = r"part-\d{6,}-[0-9a-f]{12}-\d{6,}"
PART_FILE = re.compile(rf"(?:[^/=]+=[^/]*/)*{_NAME}\.parquet")
# No other file ends in .parquet, so that a query over `**/*.parquet` meets only results.
UNIT_FILE = re.compile(rf"{PART_FILE.pattern}|{REJECTED}/{_NAME}\.jsonl|{WORK}/.*")


@dataclass(frozen=True, slots=True)
class WorkUnit:
    """A run of one input file's rows, which becomes one part of the output."""

    name: str
    partition: str  # such as `day=2020-01-02/`
    source: Location
    version: Version
    first_row: int  # counted from 1
    rows: int
    staged: bool  # its rows wait in the output folder, as its source can't be read from the middle

    @property
    def part_file(self) -> str:
        return f"{self.partition}{self.name}.parquet"

    @property
    def rejected_file(self) -> str:
        return f"{REJECTED}/{self.name}.jsonl"

    @property
    def record_file(self) -> str:
        return f"{RECORDS}/{self.name}.json"

    @property
    def staged_file(self) -> str:
        return staged_file(self.name)


def unit_name(file_number: int, key: str, index: int) -> str:
    """Names sort in the order of the input. `key` digests the file's version and the settings."""
    return f"part-{file_number:06d}-{key}-{index:06d}"


def staged_file(name: str) -> str:
    return f"{WORK}/staged/{name}.arrow"


@dataclass(frozen=True)
class Destination:
    """The output folder, and the file that shows that it is still this job's."""

    folder: Location
    claim: Location

    def __truediv__(self, name: str) -> Location:
        return self.folder / name

    def check_claim(self) -> None:
        """Stops the workers of a killed job from writing beside the next one's."""
        if not self.claim.exists():
            raise JobError(f"another job has taken over {self.folder}, or a worker can't see it")
