import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from m3link.kb_index.dictionary import Dictionary
from m3link.kb_index.errors import UserError
from m3link.kb_index.records import Entity
from m3link.kb_index.store import open_kb
from m3link.model import Annotation
from m3link.model.coref import Resolver, requirements
from m3link.model.coref.links import kinds_of
from m3link.model.coref.parser import Parser, recased

APPLE, SWIFT, JORDAN = "Apple_Inc.", "Taylor_Swift", "Michael_Jordan"


@pytest.fixture(scope="module")
def dictionary(example_kb):
    return Dictionary(open_kb(example_kb))


@pytest.fixture(scope="module")
def resolver(dictionary):
    return Resolver(dictionary)


def link(text, start, end, entity, kind="name", score=0.9):
    title = entity and entity.replace("_", " ")
    return Annotation(start, end, text[start:end], entity, title, None, score, kind)


def found(text, surface, entity, **fields):
    start = text.index(surface)
    return link(text, start, start + len(surface), entity, **fields)


def anaphors(resolver, text, names):
    [resolved] = resolver.resolve([text], [[found(text, *name) for name in names.items()]])
    return [(a.surface, a.entity_id) for a in resolved if a.kind == "anaphor"]


@pytest.mark.parametrize("case", [str, str.lower, str.upper, str.title])
def test_a_pronoun_gets_its_link_in_any_case(resolver, case):
    text = case("Apple cuts jobs as its sales fall")
    [[name, its]] = resolver.resolve([text], [[link(text, 0, 5, APPLE)]])
    assert its == link(text, 19, 22, APPLE, "anaphor", its.score)._replace(cluster=name.cluster)
    assert name.cluster == 0
    assert 0.6 < its.score < name.score


@pytest.mark.parametrize(
    ("text", "names", "expected"),
    [
        (
            "Apple cut jobs. The company blamed weak demand.",
            {"Apple": APPLE},
            [("The company", APPLE)],
        ),
        ("Apple is cutting jobs. The firm is shrinking.", {"Apple": APPLE}, [("The firm", APPLE)]),
        ("Apple cut jobs. The river rose.", {"Apple": APPLE}, []),
        (
            "Taylor Swift sues Apple over her songs",
            {"Taylor Swift": SWIFT, "Apple": APPLE},
            [("her", SWIFT)],
        ),
        ("Okoloma says she will resign", {"Okoloma": None}, [("she", None)]),
        ("Apple says it is hard to make phones", {"Apple": APPLE}, []),
        ("Apple Unveiled A Phone And It Was Perfect", {"Apple": APPLE}, []),
        ("Apple fans want their money back", {"Apple": APPLE}, []),
        ("Michael Jordan thanks him", {"Michael Jordan": JORDAN}, []),
    ],
)
def test_anaphors(resolver, text, names, expected):
    assert anaphors(resolver, text, names) == expected


@pytest.mark.parametrize(
    ("entity", "score", "expected"),
    [(None, 0.9, JORDAN), ("Jordan", 0.3, JORDAN), ("Jordan", 0.99, "Jordan")],
)
def test_a_short_name_takes_the_full_names_link_unless_sure(resolver, entity, score, expected):
    text = "Michael Jordan retired in 2003. Jordan then bought a team."
    names = [link(text, 0, 14, JORDAN), link(text, 32, 38, entity, score=score)]
    [[full, short]] = resolver.resolve([text], [names])
    assert (short.surface, short.kind, short.entity_id) == ("Jordan", "name", expected)
    assert (short.cluster == full.cluster) == (expected == JORDAN)


def test_a_given_pronoun_keeps_its_place_and_gets_the_link(resolver):
    text = "Apple cuts jobs as its sales fall"
    spans = [link(text, 19, 22, None, "given"), link(text, 0, 5, APPLE, "given")]
    [resolved] = resolver.resolve([text], [spans])
    assert [(a.start, a.kind, a.entity_id) for a in resolved] == [
        (19, "given", APPLE),
        (0, "given", APPLE),
    ]


def test_missing_references_under_one_sense_are_different_clusters(resolver):
    text = "Kenya's president meets Zambia's president"
    spans = [link(text, a, a + 9, None, "concept")._replace(sense_id="President") for a in (8, 33)]
    assert [a.cluster for a in resolver.resolve([text], [spans])[0]] == [0, 1]


def test_no_anaphor_has_a_score_under_the_minimum(dictionary):
    text = "Apple cuts jobs as its sales fall"
    assert anaphors(Resolver(dictionary, min_score=0.89), text, {"Apple": APPLE}) == []


def test_texts_without_room_for_an_anaphor_are_not_parsed(resolver, monkeypatch):
    monkeypatch.setattr(Parser, "_split", lambda *_: pytest.fail("parsed"))
    texts = ["The new Apple store opens in Oslo by the sea", "it rains on their parade", ""]
    names = [found(texts[0], "Apple", APPLE), found(texts[0], "Oslo", "Oslo")]
    resolved = resolver.resolve(texts, [names, [], []])
    assert [[a.cluster for a in each] for each in resolved] == [[0, 1], [], []]


_WORDS = "Apple Oslo its it he they the company and , . ' 's \" ( ) of said I İ 東京 \ud83d"


@given(st.lists(st.sampled_from([*_WORDS.split(), "\n\n", " "]), min_size=1), st.data())
def test_any_given_spans_come_back_in_order(resolver, words, data):
    text = " ".join(words)
    starts = data.draw(st.lists(st.integers(0, len(text) - 1), max_size=4))
    ends = [data.draw(st.integers(start + 1, min(len(text), start + 12))) for start in starts]
    spans = [link(text, *span, APPLE, "given") for span in zip(starts, ends, strict=True)]
    [resolved] = resolver.resolve([text], [spans])
    assert [a[:3] for a in resolved[: len(spans)]] == [a[:3] for a in spans]
    assert all(a.kind == "anaphor" for a in resolved[len(spans) :])
    assert all(a.surface == text[a.start : a.end] and a.cluster == 0 for a in resolved)


def test_threads_share_a_resolver(resolver):
    texts = [f"Apple cuts {n} jobs as its sales fall" for n in range(2, 26)]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda text: anaphors(resolver, text, {"Apple": APPLE}), texts))
    assert answers == [[("its", APPLE)]] * len(texts)


@pytest.mark.parametrize(
    ("title", "description", "kinds"),
    [
        ("Ada", "Ada is an English singer and actress who lives in Rome.", ("singer", "actress")),
        ("Acme", "Acme Inc. is a Finnish phone company founded in 1865.", ("company",)),
        ("Rose", "1985 film by Woody Allen", ("film",)),
        ("Queen (band)", None, ("band",)),
        ("Oslo", None, ()),
    ],
)
def test_kinds(title, description, kinds):
    assert kinds_of(Entity("id", title, description, None)) == kinds


def test_titles_and_queries_are_parsed_in_the_case_of_sentences():
    assert recased("Why BBC Loves Its iPhone", [(18, 24)]) == "Why BBC loves its iPhone"
    assert recased("is oslo's port open", [(3, 7)]) == "Is Oslo's port open"
    assert recased("Rain closes the port of Oslo", []) == "Rain closes the port of Oslo"


@given(st.text())
def test_recasing_keeps_the_offsets(text):
    assert len(recased(text, [(0, min(3, len(text)))])) == len(text)


@pytest.mark.parametrize(
    ("missing", "advice"), [("spacy", "`coref` extra"), ("en_core_web_sm", "spacy download")]
)
def test_a_missing_package_is_named(dictionary, monkeypatch, missing, advice):
    monkeypatch.setattr(requirements, "find_spec", lambda name: name != missing)
    with pytest.raises(UserError, match=advice):
        Resolver(dictionary)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no coreference weights"),
        ("{", "damaged"),
        ('{"format_version": 1, "found_mentions": {"threshold": "high"}}', "damaged"),
        ('{"format_version": 9}', "format 9"),
    ],
)
def test_bad_weights_are_refused(dictionary, tmp_path, content, cause):
    if content:
        (tmp_path / "coreference.json").write_text(content)
    with pytest.raises(UserError, match=cause):
        Resolver(dictionary, tmp_path)


def test_annotate_adds_anaphors(m3link, example_kb, tmp_path):
    (tmp_path / "in.csv").write_text("text\nTaylor Swift cancels her tour\nOslo weather\n")
    m3link(
        "annotate", tmp_path / "in.csv", "--kb", example_kb, "--output", tmp_path / "o", "--coref"
    )
    entities = pd.read_parquet(tmp_path / "o")["entities"]
    assert [[(e["entity_id"], e["kind"], e["cluster"]) for e in each] for each in entities] == [
        [(SWIFT, "name", 0), (SWIFT, "anaphor", 0)],
        [("Oslo", "name", 0)],
    ]


def test_link_shows_anaphors(m3link, example_kb):
    printed = m3link("link", "Taylor Swift cancels her tour", "--kb", example_kb, "--coref")
    assert ["21-24", "her", SWIFT] in [line.split()[:3] for line in printed.splitlines()]


def test_the_command_line_imports_no_parser():
    code = "import sys, m3link.pipelines.cli, m3link.pipelines.coref_command; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not [name for name in modules if name == "spacy" or "model.coref" in name]
