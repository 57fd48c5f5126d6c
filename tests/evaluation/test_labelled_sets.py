import csv
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from m3link.kb_index.errors import UserError
from m3link.model.labelled import Gold, Labelled, read_labelled
from m3link.pipelines.evaluation.sets import set_names

TEXT = "🎉 Åsa flies to Oslo today"
EXPECTED = [Labelled(TEXT, [Gold(2, 5, None), Gold(15, 19, "007")]), Labelled("Nothing", [])]


@pytest.fixture
def read_csv(tmp_path):
    def read(content):
        (tmp_path / "set.csv").write_text(content.replace("TEXT", TEXT), "utf-8")
        return read_labelled(tmp_path / "set.csv")

    return read


@pytest.mark.parametrize(
    "content",
    [
        "text,start,end,entity_id\nTEXT,15,19,007\nNothing,,,\nTEXT,2,5,\n",
        "text,start,end,entity_id\nTEXT,2.0,5.0,NIL\nTEXT,15.0,19.0, 007 \nNothing,,,\n",
        "\ufeffLabels\n\nText;Mention;Entity ID\r\nTEXT;Åsa;\r\nTEXT;Oslo ;007\r\nNothing;;\r\n",
        "id,text,mention,start,entity_id\n1,TEXT,Åsa,2,\n2,TEXT,Oslo,15,007\n3,Nothing,,,\n",
        "id,text,mention,start,end,entity_id\na,TEXT,Åsa,2,6,\na,TEXT,Oslo,14,19,007\nb,Nothing\n",
    ],
)
def test_a_csv_reads_alike_however_it_was_filled_in(read_csv, content):
    assert read_csv(content) == EXPECTED


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("TEXT,,2,4,\nTEXT,,15,18,A", "end at the last character"),
        ("TEXT,,3,5,\nTEXT,,16,19,A", "count from 1 and end"),
        ("Oslo 🎉 Åsa,,1,5,A", "count from 1;"),
        ("Oslo 🎉 Åsa here,,0,4,A\nOslo 🎉 Åsa here,,8,11,", "count UTF-16 units"),
        ("TEXT,,5,9,\nTEXT,,19,23,A", "count bytes"),
        ("TEXT,Oslo,16,20,A", "row 1: 16-20 is 'slo ', not 'Oslo'"),
        ("TEXT,oslo,,,A", "'oslo' is not in the text"),
        ("Rome to Rome,Rome,,,A", "give its 'start': 0 or 8"),
        ("TEXT,,-1,4,A", "whole number"),
        ("TEXT,,2,,A", "the end is ''"),
        ("TEXT,,20,99,A", "no span in a text of 25"),
        ("TEXT,,,,A", "an entity_id needs a 'mention'"),
        ("TEXT,Åsa,,,\n,Oslo,,,A", "row 2: the text is empty"),
        ("TEXT,Oslo,,,A\nTEXT,Oslo,,,B", "another entity_id"),
        ("TEXT,,,,", "no labelled mentions"),
    ],
)
def test_what_is_in_doubt_is_refused_with_its_cause(read_csv, rows, cause):
    with pytest.raises(UserError, match=r"set\.csv") as refused:
        read_csv(f"text,mention,start,end,entity_id\n{rows}\n")
    assert cause in str(refused.value)


def test_a_whole_word_goes_before_part_of_one(read_csv):
    [example] = read_csv("text,mention,entity_id\nUSB ports in the US,US,A\n")
    assert example.mentions == [Gold(17, 19, "A")]


def test_offsets_that_cut_a_word_on_purpose_are_kept(read_csv):
    rows = "iPhones in Oslo,0,6,A\niPhones in Oslo,11,15,B\nRome now,0,4,C\n"
    assert read_csv("text,start,end,entity_id\n" + rows)[0].mentions[0] == Gold(0, 6, "A")


def test_ids_keep_equal_texts_apart(read_csv):
    examples = read_csv("id,text,mention,entity_id\n1,jaguar,jaguar,Cat\n2,jaguar,jaguar,Car\n")
    assert [example.mentions[0].entity_id for example in examples] == ["Cat", "Car"]


WORDS = st.lists(st.text('aé姚🎉,"', min_size=1, max_size=4), min_size=1, max_size=4)


@given(st.lists(WORDS, min_size=1, max_size=4))
def test_any_set_survives_being_written_one_mention_a_row(tmp_path_factory, texts):
    examples, rows = [], [["id", "text", "start", "end", "entity_id"]]
    for number, words in enumerate(texts):
        starts = [len(" ".join([*words[:place], ""])) for place in range(len(words))]
        mentions = [Gold(s, s + len(w), w) for s, w in zip(starts, words, strict=True)]
        examples.append(Labelled(" ".join(words), mentions))
        rows += [[number, examples[-1].text, *mention[:3]] for mention in mentions]
    path = tmp_path_factory.getbasetemp() / "any.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    assert read_labelled(path) == examples


def test_parquet_and_json_lines_agree(examples, tmp_path):
    pd.read_json(examples / "labelled.jsonl", lines=True).to_parquet(tmp_path / "set.parquet")
    assert read_labelled(tmp_path / "set.parquet") == read_labelled(examples / "labelled.jsonl")


def test_a_set_without_ids_is_refused(refusal, example_kb, tmp_path):
    (tmp_path / "set.jsonl").write_text('{"text": "Oslo", "mentions": [{"start": 0, "end": 4}]}')
    assert "needs an entity_id" in refusal("evaluate", tmp_path / "set.jsonl", "--kb", example_kb)


def test_sets_are_named_by_stem_unless_two_clash():
    paths = map(Path, ["dev/news.parquet", "test/news.parquet", "dev/queries.jsonl"])
    assert set_names(list(paths)) == ["dev/news", "test/news", "queries"]
