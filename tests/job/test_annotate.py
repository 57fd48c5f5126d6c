import gzip
import json
import os
import shutil
import subprocess
import sys
from datetime import date

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from outputs import IDS, TEXTS, column, csv_of, ids_in, lines_of, parts_of, report_of

from m3link.kb_index.store import open_kb
from m3link.pipelines.job import splitting


@pytest.fixture
def source(tmp_path):
    table = pa.table(
        {"id": pa.array(range(4), pa.int16()), "text": TEXTS, "day": [date(2020, 1, 2)] * 4}
    )
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=1)
    return table


def test_rows_and_columns_are_kept_and_entities_added(m3link, job, source, tmp_path, example_kb):
    assert "4 rows" in m3link(*job("in.parquet"))
    out = tmp_path / "out"
    table = pq.read_table(out)
    assert table.drop_columns("entities").equals(source)
    assert ids_in(out) == IDS
    assert [field.name for field in table["entities"].type.value_type] == [
        *(
            "start",
            "end",
            "surface",
            "entity_id",
            "title",
            "qid",
            "score",
            "kind",
            "sense_id",
            "cluster",
        )
    ]
    assert [len(row) for row in pd.read_parquet(out)["entities"]] == [2, 1, 0, 0]
    assert duckdb.sql(f"SELECT entities FROM '{out}/*.parquet' WHERE id = 2").fetchall() == [([],)]
    metadata = table.schema.metadata
    assert metadata[b"m3link.format_version"] == b"1"
    assert metadata[b"m3link.model"].startswith(b"english@")
    assert metadata[b"m3link.kb_revision"].decode() == open_kb(example_kb).info.revision
    assert (out / "_SUCCESS").exists()


def test_every_format_gives_the_same_links_and_columns_are_unified(m3link, job, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.csv").write_text(f"Query;id\n{TEXTS[0]};007\n")
    (tmp_path / "in" / "b.jsonl").write_text(json.dumps({"query": TEXTS[0], "n": 5}))
    (tmp_path / "in" / "c.txt").write_text(TEXTS[0])
    (tmp_path / "in" / "_SUCCESS").touch()
    m3link(*job("in"), "--text-column", "query")
    assert ids_in(tmp_path / "out") == [IDS[0]] * 3
    others = pq.read_table(tmp_path / "out").drop_columns("entities").to_pydict()
    assert others == {"Query": [TEXTS[0]] * 3, "id": ["007", None, None], "n": [None, 5, None]}


def test_a_mentions_column_gives_the_spans(m3link, job, tmp_path):
    rows = [{"text": TEXTS[0], "mentions": m} for m in ([{"start": 23, "end": 29}], [], None)]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    m3link(*job("in.jsonl"))
    assert ids_in(tmp_path / "out") == [["Lisbon"], [], IDS[0]]


def test_an_input_without_rows_gives_a_readable_output(m3link, job, tmp_path):
    (tmp_path / "in.csv").write_text("id,text\n")
    m3link(*job("in.csv"))
    assert list(pd.read_parquet(tmp_path / "out")) == ["id", "text", "entities"]


def test_files_of_others_are_never_overwritten(refusal, job, source, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "part-0.parquet").write_text("theirs")
    assert "not our output" in refusal(*job("in.parquet"), "--overwrite")
    assert (tmp_path / "out" / "part-0.parquet").read_text() == "theirs"


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ({"title": "a"}, [], "no column 'text'; it has title"),
        ({"text": "a", "entities": 1}, [], "'entities' would be overwritten"),
        ({"text": "a"}, ["--kb", "nowhere"], "no KB at nowhere"),
        ({"text": "a"}, ["--model", "nothing"], "no model at nothing"),
        ({"text": "a"}, ["--backbone", "nothing"], "no backbone folder"),
        ({"text": "a"}, ["--efort", "fast"], "unknown option --efort"),
        ({"text": "a"}, ["--runner", "Nonesuch"], "Nonesuch"),
        ({"text": "a"}, ["--workers", 2, "--runner", "direct"], "starts its own cluster"),
        ({"text": "a"}, ["--encoding", "klingon"], "no encoding 'klingon'"),
        ({"text": "a"}, ["--max-rejected", "5"], "between 0 and 1"),
        ({"text": "a", "Title": "b"}, ["--flat"], "'Title' would be overwritten"),
        ({"text": "a"}, ["--output", "s3://key:s3cr@bucket/out"], "keys in the environment"),
        ({"text": "a"}, ["--output", "hdfs://host/out"], "s3:// or gs://"),
    ],
)
def test_faults_get_one_line(refusal, job, tmp_path, row, options, message):
    (tmp_path / "in.jsonl").write_text(json.dumps(row))
    line = refusal(*job("in.jsonl"), *options)
    assert message in line
    assert "while running" not in line and "s3cr" not in line
    assert not (tmp_path / "out" / "_SUCCESS").exists()


def test_a_closed_pipe_ends_a_command_quietly(example_kb):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "m3link.pipelines", "kb", "info", "--kb", example_kb]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_missing_file_is_named(refusal, job):
    assert "absent.csv: no such file" in refusal(*job("absent.csv"))


def test_files_whose_types_clash_are_refused_by_name(refusal, job, put):
    put("in/a.csv", csv_of(1))
    put("in/b.jsonl", '{"id": 2, "text": "a"}')
    assert "b.jsonl: the column 'id' is int64 here, and was string" in refusal(*job("in"))


@pytest.mark.parametrize("name", ["in.csv.gz", "in.parquet", "huge-groups.parquet"])
def test_one_large_file_is_split_and_keeps_its_order(m3link, job, put, tmp_path, monkeypatch, name):
    ids = [f"{n:03d}" for n in range(23)]
    if name.endswith(".gz"):
        put(name, gzip.compress(csv_of(*ids).encode()))
    else:
        pq.write_table(pa.table({"id": ids, "text": ids}), tmp_path / name, row_group_size=9)
    if name.startswith("huge"):
        monkeypatch.setattr(splitting, "LARGEST_ROW_GROUP_BYTES", 0)
    m3link(*job(name), "--unit-rows", 4)
    assert len(parts_of(tmp_path / "out")) == 6
    assert column(tmp_path / "out", "id") == ids
    assert not (tmp_path / "out/_m3link/work").exists()


@pytest.mark.parametrize("given", ["in", "in/day=*/*/*.csv", "in/**/*.csv", "in/day=[12]"])
def test_the_output_mirrors_hive_partitions(m3link, job, put, tmp_path, given):
    put("in/day=1/lang=en/a.csv", csv_of("a"))
    put("in/day=2/lang=fr%2Fch/b.csv", "id,text,lang\nb,paris,fr/ch\n")
    put("in/day=2/_temporary/c.csv", csv_of("c"))
    m3link(*job(given))
    out = tmp_path / "out"
    found = pq.read_table(out, columns=["id", "day", "lang"]).to_pydict()
    assert found == {"id": ["a", "b"], "day": [1, 2], "lang": ["en", "fr/ch"]}
    assert duckdb.sql(f"SELECT id FROM '{out}/**/*.parquet' WHERE day = 2").fetchall() == [("b",)]


def test_a_partition_that_the_output_names_is_not_nested_again(m3link, job, put, tmp_path):
    put("in/day=1/a.csv", csv_of("a"))
    m3link(*job("in/day=1", output="out/day=1"))
    assert [part.parent for part in parts_of(tmp_path / "out")] == [tmp_path / "out/day=1"]


def test_an_output_within_an_output_is_left_alone(m3link, refusal, job, put, tmp_path):
    put("in.csv", csv_of("a"))
    m3link(*job("in.csv"))
    m3link(*job("in.csv", output="out/day=1"))
    assert "day=1 is another job's output" in refusal(*job("in.csv"), "--overwrite")
    assert len(parts_of(tmp_path / "out")) == 2


def test_an_output_inside_the_input_is_not_read(m3link, job, put, tmp_path):
    put("in/a.csv", csv_of("a"))
    put("in/empty.csv", "")
    put("in/DONE", "")
    for _ in range(2):
        m3link(*job("in", output="in/out"))
    assert column(tmp_path / "in/out", "id") == ["a"]


def test_flat_output_has_a_row_for_each_mention(m3link, job, source, tmp_path):
    m3link(*job("in.parquet"))
    m3link(*job("in.parquet", output="flat"), "--flat")
    m3link(*job("in.parquet", output="prefixed"), "--flat", "--flat-prefix", "link_")
    nested = pq.read_table(tmp_path / "out").to_pylist()
    expected = [row | entity for row in nested for entity in row.pop("entities")]
    assert pq.read_table(tmp_path / "flat").to_pylist() == expected
    assert pq.read_table(tmp_path / "flat").schema.field("id").type == pa.int16()
    assert column(tmp_path / "prefixed", "link_entity_id") == ["Boston", "Lisbon", None]


def test_the_report_says_what_was_found_and_its_nil_names_can_be_added(
    m3link, job, put, tmp_path, example_kb
):
    put("in.txt", "\n".join([TEXTS[0], TEXTS[1], "hotels in lisbon", TEXTS[1]]))
    printed = m3link(*job("in.txt"), "--unit-rows", 2)
    report = report_of(out := tmp_path / "out")
    counts = {"rows_in": 4, "rows_out": 4, "rejected": 0, "mentions": 5, "links": 3, "nil": 2}
    assert report["output"] == {"files": 1, **counts}
    assert report["beam_counters"] == counts
    assert report["seconds_by_stage"]["disambiguate"] > 0
    found = report["findings"]
    assert found["nil_rate"] == 0.4
    assert found["top_entities"][0] == {"entity_id": "Lisbon", "title": "Lisbon", "mentions": 2}
    assert found["top_nil_names"] == [
        {"name": "Tavrin Okoloma", "mentions": 2, "example": TEXTS[1]}
    ]
    scores = sorted(e["score"] for row in column(out, "entities") for e in row if e["entity_id"])
    assert found["scores"]["links"]["p50"] == pytest.approx(scores[1], abs=0.011)
    assert sum(found["scores"]["links"]["tenths"]) == 3
    assert all(text in printed for text in ("40.0%", "Lisbon", TEXTS[1], "disambiguate", "median"))

    [name] = lines_of(out / "_nil_names.jsonl")
    edited = put("edited.jsonl", json.dumps(name | {"description": "A finance minister."}))
    kb = shutil.copytree(example_kb, tmp_path / "kb")
    m3link("kb", "add", "--kb", kb, "--entities", edited)
    m3link(*job("in.txt"), "--kb", kb, "--overwrite")
    assert ids_in(out)[1] == [name["id"]]
