import gzip
import os
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from outputs import csv_of
from pyarrow.fs import S3FileSystem

from m3link.kb_index.fetching import fetch, local_folder
from m3link.kb_index.locations import Location, in_parallel
from m3link.kb_index.store import open_kb


def upload(folder, target):
    for name in (source := Location.of(folder)).files():
        (target / name).write((source / name).read())
    return target


def table_at(folder):
    return pq.read_table(folder.path, filesystem=S3FileSystem(endpoint_override=folder.endpoint))


@pytest.fixture
def opened(monkeypatch):
    """The names of the files that are read from here on."""
    names, real = [], Location.open
    monkeypatch.setattr(Location, "open", lambda self: names.append(self.name) or real(self))
    return names


def test_a_job_reads_writes_and_resumes_on_s3(m3link, refusal, bucket, example_kb):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"id": ["b"], "text": ["who won"]}), sink)
    (bucket / "in/day=1/a.csv.gz").write(gzip.compress(csv_of("a").encode() + b"x,y,z\n"))
    (bucket / "in/day=2/b.parquet").write(sink.getvalue())
    (bucket / "in/notes.md").write(b"not matched")
    kb, out = upload(example_kb, bucket / "kb"), bucket / "out"
    command = ["annotate", bucket / "in/day=*", "--kb", kb, "--output", out]
    m3link(*command, "--max-rejected", 0.5)
    assert table_at(out).select(["id", "day"]).to_pydict() == {"id": ["a", "b"], "day": [1, 2]}
    assert any(name.startswith("_rejected/") for name in out.files())

    (bucket / "in/day=1/a.csv.gz").write(gzip.compress(csv_of("changed").encode()))
    assert "1 kept" in m3link(*command)
    assert table_at(out)["id"].to_pylist() == ["changed", "b"]
    others = {name for name in out.files() if not name.endswith(".parquet")}
    assert others == {"_SUCCESS", "_run.json", "_nil_names.jsonl", "_m3link/job.json"}
    assert "no such file" in refusal(*command[:1], bucket / "absent", *command[2:])


def test_beams_s3_options_are_followed(m3link, job, put, bucket, monkeypatch, dead_endpoint):
    monkeypatch.setenv("AWS_ENDPOINT_URL", dead_endpoint)
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", "")  # so that it is put back
    put("in.csv", csv_of("a"))
    options = ["--s3_endpoint_url", bucket.endpoint, "--s3_secret_access_key=s3cr3t"]
    m3link(*job("in.csv"), "--output", bucket / "out", *options)
    assert os.environ["AWS_SECRET_ACCESS_KEY"] == "s3cr3t"
    assert len(table_at(bucket / "out")) == 1
    assert not any(b"s3cr3t" in (bucket / name).read() for name in bucket.files())


def test_a_kb_is_fetched_once_and_an_edit_costs_only_its_patch(
    m3link, refusal, bucket, example_kb, tmp_path, opened
):
    own = shutil.copytree(example_kb, tmp_path / "kb")
    kb = upload(own, bucket / "kb")
    opened.clear()
    assert len({each.info.revision for each in in_parallel(open_kb, [str(kb)] * 4)}) == 1
    assert opened.count("index.sqlite") == 1
    m3link("kb", "add", "--kb", own, "--id", "z", "--title", "Zorblax Labs")
    for file in [*own.glob("*/*.patch"), own / "kb.json"]:
        (kb / str(file.relative_to(own))).write(file.read_bytes())
    opened.clear()
    assert "Zorblax Labs" in m3link("kb", "lookup", "zorblax labs", "--kb", kb)
    assert [name.rpartition(".")[2] for name in opened] == ["json", "patch"]
    assert "can only be read" in refusal("kb", "remove", "--kb", kb, "--id", "z")


def test_a_folder_is_fetched_again_only_when_it_changes(bucket, opened):
    (bucket / "model/a/b").write(b"one")
    assert local_folder(bucket / "model") == local_folder(bucket / "model") and opened == ["b"]
    (bucket / "model/a/b").write(b"other")
    assert (local_folder(bucket / "model") / "a/b").read_bytes() == b"other"


def test_an_objects_name_cannot_lead_out_of_the_cache(tmp_path):
    with pytest.raises(ValueError, match="leads out"):
        fetch(Location.of(tmp_path), {"../../escaped": None}, tmp_path / "cache/copy")
