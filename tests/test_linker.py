"""The shipped model, on the kinds of input that break entity linkers."""

import random
import re
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from m3link.kb_index.errors import UserError
from m3link.kb_index.normalise import is_chinese
from m3link.model import Linker
from m3link.model.requests import MAX_TEXT_LENGTH


def links(answers):
    return [[(a.start, a.end, a.entity_id) for a in found] for found in answers]


def unmarked(marked):
    """A text without its [brackets], and the spans that they marked."""
    brackets = enumerate(re.finditer(r"\[.*?\]", marked))
    return re.sub(r"[][]", "", marked), [
        (m.start() - 2 * n, m.end() - 2 * n - 2) for n, m in brackets
    ]


@pytest.mark.parametrize(
    ("marked", "ids"),
    [
        ("flights from [boston] to [lisbon]", ["Boston", "Lisbon"]),
        ("Flights From [Boston] To [Lisbon]", ["Boston", "Lisbon"]),
        ("FLIGHTS FROM [BOSTON] TO [LISBON]", ["Boston", "Lisbon"]),
        ("[WHO] warns of flu", ["World_Health_Organization"]),
        ("who won", []),
        ("[sao paulo] weather", ["São_Paulo"]),
        (unicodedata.normalize("NFD", "[São Paulo] weather"), ["São_Paulo"]),
        ("[Canadians] vote today", ["Canada"]),
        ("cheap [iPhones]", ["IPhone"]),
        ("[O’Hare] delays", ["O'Hare_International_Airport"]),
        ("[McDonald's] menu", ["McDonald's"]),
        ("[Google]'s profits rise", ["Google"]),
        ("[US]-[China] talks", ["United_States", "China"]),
        ("[U.S.] raises tariffs", ["United_States"]),
        ("ex-[Google] chief", ["Google"]),
        ("[Yahoo!] outage", ["Yahoo!"]),
        ("[Tavrin Okoloma] named finance minister", [None]),
        ("[Serena Williams] retires; [Williams] thanks fans", ["Serena_Williams"] * 2),
        ("[Venus Williams] retires; [Williams] thanks fans", ["Venus_Williams"] * 2),
    ],
)
def test_mentions_are_found_and_linked(linker, marked, ids):
    text, spans = unmarked(marked)
    assert links(linker.link([text])) == [[(*s, i) for s, i in zip(spans, ids, strict=True)]]


@pytest.mark.parametrize(
    "marked",
    ["[Rome]. [Rome]. [Rome].", "🎉👍🏽 [Madrid] wins", "İ ß ﬁ [Oslo]", "Q&amp;A with [NASA]"],
)
def test_offsets_count_code_points_of_the_text_as_given(linker, marked):
    text, spans = unmarked(marked)
    found = {(a.start, a.end): a.surface for a in linker.link([text])[0]}
    assert [found.get(span) for span in spans] == re.findall(r"\[(.*?)\]", marked)


def test_nothing_there(linker):
    assert linker.link(["", "   ", "?!", None, float("nan")]) == [[]] * 5
    assert linker.link([]) == []


def test_a_name_at_the_end_of_5000_words_is_linked(linker):
    text = "The weather was mild and nothing much happened all day. " * 500 + "We flew to Lisbon"
    assert links(linker.link([text])) == [[(len(text) - 6, len(text), "Lisbon")]]


def test_a_mention_longer_than_the_window_comes_back_whole(linker):
    text = "very " * 700 + "long name in Lisbon"
    [[long, lisbon]] = linker.link([text], [[(0, 3509), (3513, 3519)]])
    assert (long.surface, long.entity_id, lisbon.entity_id) == (text[:3509], None, "Lisbon")


@pytest.mark.parametrize("title", ["Jaguar", "Jaguar Cars"])
def test_a_lone_candidate_must_still_fit(make_kb, title):
    kb = make_kb(f"id,title,description\ncar,{title},{title} is a British maker of luxury cars.\n")
    texts = ["jaguar hunts caiman", "jaguar unveils electric sedan"]
    assert links(Linker(kb).link(texts, [[(0, 6)]] * 2)) == [[(0, 6, None)], [(0, 6, "car")]]


def test_case_parts_two_titles_only_where_it_means_something(make_kb):
    kb = make_kb("id,title,page_views\nstrip,Red Meat,900\nfood,Red meat,900\n")
    texts = ["We saw Red Meat today", "We saw red meat today"]
    texts += [change(texts[0]) for change in (str.lower, str.upper, str.title)]
    ids = [found.entity_id for [found] in Linker(kb).link(texts, [[(7, 15)]] * 5)]
    assert ids[:2] == ["strip", "food"]
    assert len(set(ids[2:])) == 1


def test_a_new_entity_needs_only_a_title(make_kb):
    linker = Linker(make_kb("id,title,qid\nz,Zorblax Labs,Q42\n"))
    [[found]] = linker.link(["zorblax labs raises funds"])
    assert found[:6] == (0, 12, "zorblax labs", "z", "Zorblax Labs", "Q42")


def test_given_spans_come_back_exactly_and_in_their_order(linker):
    spans = [(18, 24), (0, 7), (18, 24)]
    given, none, found = linker.link(["Qwzxvbn flies to  Lisbon"] * 3, [spans, [], None])
    assert links([given]) == [[(18, 24, "Lisbon"), (0, 7, None), (18, 24, "Lisbon")]]
    assert ({a.kind for a in given}, none, found[-1].kind) == ({"given"}, [], "name")


def test_concepts_are_added_on_request(make_kb):
    kb = make_kb(
        "id,title,description\ncity,Lisbon,Lisbon is the capital of Portugal.\n"
        "quake,Earthquake,An earthquake is the shaking of the ground.\n"
    )
    found = [
        Linker(kb, concepts=on).link(["strong earthquake hits lisbon"])[0] for on in (False, True)
    ]
    assert [[(a.entity_id, a.kind) for a in each] for each in found] == [
        [("city", "name")],
        [("quake", "concept"), ("city", "name")],
    ]


@pytest.mark.parametrize("effort", ["balanced", "full"])
def test_links_do_not_depend_on_the_batch(example_kb, example_texts, effort):
    def link_in_batches(size):
        fresh, texts = Linker(example_kb, effort=effort, device="cpu"), list(example_texts)
        random.Random(size).shuffle(texts)
        found = [a for i in range(0, len(texts), size) for a in fresh.link(texts[i : i + size])]
        return [each for _, each in sorted(zip(texts, found, strict=True))]

    one, seven, many = map(link_in_batches, (1, 7, 256))
    assert links(one) == links(seven) == links(many)
    scores = [[a.score for each in found for a in each] for found in (one, many)]
    assert scores[0] == pytest.approx(scores[1], abs=2e-4)


def test_threads_share_one_linker(linker, example_texts):
    with ThreadPoolExecutor(8) as pool:
        explained = pool.map(lambda text: linker.explain([text])[0], example_texts)
    assert links([e.annotation for e in each] for each in explained) == links(
        linker.link(example_texts)
    )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_agrees_with_the_cpu(example_kb, example_texts, linker):
    on_cuda = links(Linker(example_kb, device="cuda").link(example_texts))
    differing = sum(a != b for a, b in zip(on_cuda, links(linker.link(example_texts)), strict=True))
    assert differing <= 2


PIECES = [
    "Rome",
    "new york",
    "U.S",
    ".",
    "!",
    " ",
    "&amp;",
    "[SEP]",
    "İ",
    "ﬁ",
    "\u0301",
    "🎉",
    "上",
    "\0",
    "\ud83d",
]
ODD_TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join)
ODD_TEXTS = ODD_TEXTS.filter(lambda text: not is_chinese(text))  # which is refused


@given(ODD_TEXTS)
def test_found_mentions_are_ordered_slices_of_any_text(linker, text):
    [found] = linker.link([text])
    assert all(a.surface == text[a.start : a.end] != "" and 0 <= a.score <= 1 for a in found)
    bounds = [offset for a in found for offset in (a.start, a.end)]
    assert bounds == sorted(bounds)


@given(ODD_TEXTS, st.data())
def test_any_span_of_any_text_gets_an_answer(linker, text, data):
    span = st.sets(st.integers(0, len(text)), min_size=2, max_size=2).map(sorted).map(tuple)
    spans = data.draw(st.lists(span, max_size=3))
    assert [(a.start, a.end) for a in linker.link([text], [spans])[0]] == spans


@pytest.mark.parametrize(
    ("texts", "spans", "message"),
    [
        ("one string", None, "a list of texts"),
        (["ok", 7], None, "row 2: the text is int"),
        (["abc"], [[(1, 9)]], "row 1: the span 1-9 is outside"),
        (["abc"], [[(2, 2)]], "is empty"),
        (["abc"], [(0, 2)], "a list of spans"),
        (["abc"], [], "1 texts came with 0"),
        (["a" * (MAX_TEXT_LENGTH + 1)], None, "the limit is"),
    ],
)
def test_bad_input_is_refused(linker, texts, spans, message):
    with pytest.raises(UserError, match=message):
        linker.link(texts, spans)


def test_a_batch_that_the_gpu_cannot_hold_is_halved(example_kb, linker, example_texts, monkeypatch):
    small = Linker(example_kb, device="cpu")
    decide, sizes = small._engine.decide, []

    def cramped(requests, scans):
        sizes.append(len(requests))
        if len(requests) > room:
            raise torch.OutOfMemoryError
        return decide(requests, scans)

    monkeypatch.setattr(small._engine, "decide", cramped)
    room = 20
    ids = [[[a.entity_id for a in t] for t in each.link(example_texts)] for each in (small, linker)]
    assert ids[0] == ids[1]
    assert sum(size > room for size in sizes) <= 3  # later batches start small
    room = 0
    with pytest.raises(torch.OutOfMemoryError):
        small.link(["Oslo again", "Lisbon again"])


def test_links_under_the_minimum_score_become_nil(example_kb, linker, example_texts):
    strict = Linker(example_kb, device="cpu", min_score=0.8).link(example_texts)
    pairs = list(zip(chain(*linker.link(example_texts)), chain(*strict), strict=True))
    assert all(new.entity_id == (old.entity_id if old.score >= 0.8 else None) for old, new in pairs)
    assert any(old.entity_id != new.entity_id for old, new in pairs)
    with pytest.raises(UserError, match="between 0 and 1"):
        Linker(example_kb, min_score=80)
