import json
import shutil
import sqlite3

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from outputs import IDS, TEXTS, column, csv_of, ids_in, parts_of, rejected_in, report_of

from m3link.kb_index.dictionary import Dictionary
from m3link.kb_index.errors import UserError
from m3link.kb_index.server.connection import ServerError
from m3link.model.linker import Linker
from m3link.model.requests import MAX_TEXT_LENGTH, Request
from m3link.transforms.isolation import isolating


@pytest.fixture
def failing_on(monkeypatch):
    def patch(word, error):
        def answer(self, requests, scans=None, real=Linker.answer):
            if any(word in request.text for request in requests):
                raise error
            return real(self, requests, scans)

        monkeypatch.setattr(Linker, "answer", answer)

    return patch


def test_bad_rows_are_set_aside_with_their_file_position_and_reason(m3link, job, put, tmp_path):
    bad = {
        "not valid JSON": '{"text": ',
        "int64 among string": '{"text": 5}',
        "the limit is 100,000": json.dumps({"text": "a" * (MAX_TEXT_LENGTH + 1)}),
        "the span 1-9 is outside": '{"text": "abc", "mentions": [{"start": 1, "end": 9}]}',
    }
    good = json.dumps({"text": TEXTS[0]})
    file = put("in.jsonl", "\n".join([good, "", *bad.values(), good]))
    printed = m3link(*job("in.jsonl"), "--max-rejected", 0.7, "--unit-rows", 2)
    assert "Rejected 4 of 6 rows" in printed
    assert ids_in(tmp_path / "out") == [IDS[0]] * 2
    rejected = rejected_in(tmp_path / "out")
    assert [(r["file"], r["row"], r["line"]) for r in rejected] == [
        (str(file), row, row + 1) for row in range(2, 6)
    ]
    assert all(reason in row["reason"] for reason, row in zip(bad, rejected, strict=True))

    put("in.jsonl", good)
    m3link(*job("in.jsonl"))
    assert not rejected_in(tmp_path / "out")


def test_one_fractional_offset_spoils_no_other_span(m3link, job, put, tmp_path):
    rows = [{"text": "oslo", "mentions": [{"start": start, "end": 4}]} for start in (0, 0.5)]
    put("in.jsonl", "\n".join(map(json.dumps, rows)))
    m3link(*job("in.jsonl"), "--max-rejected", 0.5)
    assert ids_in(tmp_path / "out") == [["Oslo"]]


def test_parquet_rows_are_rejected_too(m3link, job, tmp_path):
    texts = pa.array([b"oslo", b"\xff", b"oslo"]).view(pa.string())
    (tmp_path / "day=1").mkdir()
    pq.write_table(pa.table({"text": texts, "day": [1, 1, 2]}), tmp_path / "day=1/in.parquet")
    m3link(*job("day=1"), "--max-rejected", 1)
    assert [(r["row"], r["reason"]) for r in rejected_in(tmp_path / "out")] == [
        (2, "not UTF-8 text"),
        (3, "its 'day' differs from its folder's name"),
    ]
    assert column(tmp_path / "out", "text") == ["oslo"]


def test_too_many_rejects_fail_the_job_with_the_commonest_reason(
    m3link, failure, job, put, tmp_path
):
    put("in.csv", (csv_of(*range(7)) + "7,Zürich\n8,Malmö\n9,a,b\n").encode("cp1252"))
    for _ in range(2):
        line = failure(*job("in.csv"))
        assert "3 of 10 rows" in line and "for 2: not UTF-8" in line and "--encoding" in line
    out = tmp_path / "out"
    assert not (out / "_SUCCESS").exists()
    assert report_of(out)["status"] == "failed" and report_of(out)["findings"]["rejected"] == 3
    written = parts_of(out)
    m3link(*job("in.csv"), "--max-rejected", 0.3)
    assert parts_of(out) == written and (out / "_SUCCESS").exists()
    m3link(*job("in.csv"), "--max-rejected", 0.1, "--encoding", "cp1252", "--overwrite")
    assert column(out, "text")[-2:] == ["Zürich", "Malmö"]


@pytest.mark.parametrize("error", [UserError("this model can't read it"), IndexError("can't read")])
def test_a_row_that_the_linker_refuses_spoils_no_other(
    m3link, job, put, tmp_path, failing_on, error
):
    failing_on("poison", error)
    put("in.txt", "\n".join([TEXTS[0], "poison", TEXTS[1], "poison"]))
    m3link(*job("in.txt"), "--max-rejected", 0.5)
    assert ids_in(tmp_path / "out") == IDS[:2]
    rejected = rejected_in(tmp_path / "out")
    assert [row["row"] for row in rejected] == [2, 4] and "can't read" in rejected[0]["reason"]


def test_refused_texts_cost_no_linking(failure, job, put, tmp_path, monkeypatch):
    calls, real = [], Linker.answer
    monkeypatch.setattr(Linker, "answer", lambda *given: calls.append(given) or real(*given))
    put("in.txt", "\n".join([TEXTS[0], "姚明回到上海", TEXTS[1], "苹果发布新品"]))
    assert "for 2: this model does not read Chinese" in failure(*job("in.txt"))
    assert ids_in(tmp_path / "out") == IDS[:2] and len(calls) == 1


def test_a_linker_that_fails_on_any_text_rejects_no_row(refusal, job, put, tmp_path, failing_on):
    failing_on("", UserError("the weights are damaged"))
    put("in.csv", csv_of("a"))
    assert "the weights are damaged" in refusal(*job("in.csv"), "--max-rejected", 1)
    assert not [*rejected_in(tmp_path / "out"), *parts_of(tmp_path / "out")]


def test_a_kb_that_fails_on_one_row_rejects_no_row(failure, job, put, tmp_path, example_kb):
    kb = shutil.copytree(example_kb, tmp_path / "kb")
    with sqlite3.connect(next(kb.glob("*/index.sqlite"))) as db:
        db.execute("DELETE FROM entities WHERE id = 'Oslo'")
    put("in.csv", csv_of("a"))
    assert "is damaged" in failure(*job("in.csv"), "--kb", kb, "--max-rejected", 1)
    assert not [*rejected_in(tmp_path / "out"), *parts_of(tmp_path / "out")]


@given(bad=st.sets(st.integers(0, 255), max_size=4))
def test_isolation_finds_exactly_the_bad_rows_in_few_calls(bad):
    calls, refused = [], {str(number) for number in bad}

    def step(requests):
        calls.append(requests)
        if any(request.text in refused for request in requests):
            raise UserError("no")
        return [request.text for request in requests]

    results, reasons = isolating(step, [Request(str(number), None) for number in range(256)])
    assert {request.text for request in reasons} == refused
    assert len(results) == 256 - len(bad) and all(k.text == v for k, v in results.items())
    assert len(calls) <= 3 + 16 * len(bad)


def test_a_text_that_fails_in_matching_is_the_only_one_rejected(
    m3link, job, put, tmp_path, monkeypatch
):
    def scan(self, texts, real=Dictionary.scan):
        if "poison" in texts:
            raise ValueError("can't match")
        return real(self, texts)

    monkeypatch.setattr(Dictionary, "scan", scan)
    put("in.txt", "\n".join([TEXTS[0], "poison", TEXTS[1]]))
    m3link(*job("in.txt"), "--max-rejected", 0.5)
    assert ids_in(tmp_path / "out") == IDS[:2]
    assert [row["row"] for row in rejected_in(tmp_path / "out")] == [2]


def test_a_kb_that_is_down_is_waited_for_once(failure, job, put, monkeypatch):
    calls = []

    def scan(self, texts):
        calls.append(texts)
        raise ServerError("the server is down")

    monkeypatch.setattr(Dictionary, "scan", scan)
    put("in.txt", "\n".join(f"{TEXTS[0]} {number}" for number in range(2000)))
    assert "the server is down" in failure(*job("in.txt"))
    assert len(calls) == 1
