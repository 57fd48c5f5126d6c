"""A user's own program: `interfaces Linker|LinkEntities KB TEXTS`."""

import sys

import pyarrow.parquet as pq


def main(interface: str, kb: str, file: str) -> None:
    rows = pq.read_table(file).to_pylist()
    if interface == "Linker":
        from m3link.model import Linker

        Linker(kb).link([row["text"] for row in rows])
        return
    import apache_beam as beam

    from m3link.transforms import LinkEntities

    with beam.Pipeline("FnApiRunner") as pipeline:
        _ = pipeline | beam.Create(rows) | LinkEntities(kb) | beam.Map(len)


if __name__ == "__main__":
    main(*sys.argv[1:])
