import bz2
import csv
import gzip
import json
import lzma

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from m3link.kb_index.errors import UserError
from m3link.kb_index.tables import BATCH_ROWS, TableFile


def read(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return rows_of(folder / name)


def rows_of(path):
    table = TableFile(path, ("text",))
    return pa.Table.from_batches(table.batches(), table.schema()).to_pylist()


@pytest.mark.parametrize(
    "content",
    [
        'id,text\n007,"Paris, Texas"\n',
        "id;text\r\n007;Paris, Texas\r\n",
        "id\ttext\n007\tParis, Texas",
        '\ufeffID,Text\n007,"Paris, Texas"\n',
        "Nightly export;\n\nid;text\n\n007;Paris, Texas\n;\n",
        "sep=;\nid;text;;\n007;Paris, Texas;;\n",
        'id, text\n007, "Paris, Texas"\n',
    ],
)
def test_csv_as_people_save_it(tmp_path, content):
    [row] = read(tmp_path, "in.CSV", content)
    assert list(row.values()) == ["007", "Paris, Texas"]


def test_tab_separated_text_may_start_with_a_quote(tmp_path):
    rows = read(tmp_path, "in.tsv", 'id\ttext\n1\t"Island Man" sails\n2\t"open\n3\tshut"\n')
    assert [row["text"] for row in rows] == ['"Island Man" sails', '"open', 'shut"']


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("in.csv", "text\nParis, Texas\n", "line 2: 2 cells under 1 columns"),
        ("in.csv", 'id,text\n1,"open\n2,b\n', "line 2: a quote is not closed"),
        ("in.csv", "id,title\n1,a\n", "no header row with a column 'text'"),
        ("in.csv", "text,text\na,b\n", "more than one column"),
        ("in.csv", "text\nZürich\n".encode("cp1252"), "not UTF-8"),
        ("in.jsonl", '{"text": "a"}\n{"text"\n', "line 2: not valid JSON"),
        ("in.jsonl", '["a"]\n', "line 1: not a JSON object"),
        ("in.jsonl", '{"text": "a", "n": 1}\n{"text": "b", "n": "x"}\n', "'n' holds values"),
        ("in.parquet", "not Parquet at all", "in.parquet"),
        ("in.txt", "Zürich\n".encode("utf-16"), "not UTF-8"),
        ("in.csv.gz", gzip.compress(b"text\n" + b"a\n" * 99, mtime=0)[:-9], "in.csv.gz"),
        ("in.csv.xz", lzma.compress(b"text\n" + b"a\n" * 99)[:-9], "in.csv.xz"),
        ("in.xlsx", "", "unknown file type"),
    ],
)
def test_an_unreadable_file_names_its_fault(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, name, content)


def test_a_json_field_may_first_appear_on_the_last_line(tmp_path):
    lines = [{"text": "2020-01-01"}] * BATCH_ROWS + [{"text": "b", "late": 1}]
    rows = read(tmp_path, "in.jsonl", "\n".join(map(json.dumps, lines)))
    assert (rows[0], rows[-1]) == ({"text": "2020-01-01", "late": None}, lines[-1])


def test_every_plain_line_is_a_row(tmp_path):
    assert read(tmp_path, "in.txt", 'a, "b"\r\n\r\nc') == [{"text": t} for t in ('a, "b"', "", "c")]


@given(texts=st.lists(st.text('ab ,;"\n\té', max_size=8), max_size=5), mark=st.sampled_from(",;\t"))
def test_what_a_csv_writer_wrote_is_read_back(tmp_path, texts, mark):
    with (tmp_path / "in.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=mark).writerows([("id", "text"), *enumerate(texts)])
    assert [row["text"] for row in rows_of(tmp_path / "in.csv")] == texts


@pytest.mark.parametrize(
    ("ending", "compress"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
    ],
)
def test_compressed_text_is_read_to_the_end_of_its_last_stream(tmp_path, ending, compress):
    content = compress(b"text\na\n") + compress(b"b\n")
    assert read(tmp_path, f"in.csv.{ending}", content) == [{"text": "a"}, {"text": "b"}]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "gb18030"])
def test_a_named_encoding_is_read(tmp_path, encoding):
    (tmp_path / "in.csv").write_bytes("text\r\nZürich\r\n".encode(encoding))
    [batch] = TableFile(tmp_path / "in.csv", ("text",), encoding).batches()
    assert batch.to_pylist() == [{"text": "Zürich"}]


def sifted(path, most_rows=100):
    """The good rows, and the line of each bad one."""
    good, bad = [], []
    for rows, lines, faults in TableFile(path, ("text",)).pieces(most_rows, 10**6):
        good += [row for place, row in enumerate(rows.to_pylist()) if place not in faults]
        bad += [lines[place] for place in faults]
    return good, bad


def test_a_stray_quote_costs_only_its_own_line(tmp_path):
    (tmp_path / "in.csv").write_text('id,text\n1,"open\n2,b\n3,"two\nlines"\n4\n5,"end')
    good, bad = sifted(tmp_path / "in.csv")
    assert ([row["text"] for row in good], bad) == (["b", "two\nlines"], [2, 6, 7])


def test_an_odd_json_value_costs_only_its_own_row(tmp_path):
    values = ["n/a", 1, 2.5, 10**30, 4, [1, "a"]]
    lines = [json.dumps({"text": "a", "n": value, "meta": {}}) for value in values]
    (tmp_path / "in.jsonl").write_text("\n".join([*lines, '{"text": "\\ud83d"}', '{"text": 5}']))
    good, bad = sifted(tmp_path / "in.jsonl")
    assert good == [{"text": "a", "n": n, "meta": None} for n in (1, 2.5, 4)]
    assert bad == [1, 4, 6, 7, 8]


@given(
    lines=st.lists(st.sampled_from([b"7,a", b"7,a,b", b"7,\xff", b"", b"7"])),
    size=st.integers(1, 4),
)
def test_every_line_is_a_row_a_fault_or_blank(tmp_path, lines, size):
    (tmp_path / "in.csv").write_bytes(b"\n".join([b"id,text", *lines]))
    good, bad = sifted(tmp_path / "in.csv", size)
    assert good == [{"id": "7", "text": "a"}] * lines.count(b"7,a")
    assert bad == [n for n, line in enumerate(lines, 2) if line not in (b"7,a", b"")]
