"""Builds a KB from an entity table and an alias table, and publishes it only when it is whole."""

from contextlib import closing
from pathlib import Path

from .ranking import RankedKB
from .records import KBInfo
from .sources import Table
from .staging import plain_failures
from .store import Store, open_store


def build_index(entities: Table, aliases: Table | None, output: str | Path) -> KBInfo:
    """Indexes the tables at `output`, a folder or a server URL.

    A KB that is already there serves until the new one replaces it.
    """
    store = open_store(output)
    with store.building(None) as scratch:
        return publish_tables(entities, aliases, store, scratch, progress=False)


@plain_failures()
def publish_tables(
    entities: Table, aliases: Table | None, store: Store, scratch: Path, progress: bool
) -> KBInfo:
    with closing(RankedKB(entities, aliases, scratch, progress)) as ranked:
        return store.replace(ranked)
