"""The step after the cascade, on a KB without descriptions, views or links."""

import random
import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from m3link.kb_index.build import build_index
from m3link.kb_index.dictionary import Dictionary
from m3link.kb_index.store import open_kb
from m3link.model import Annotation, Linker
from m3link.model.requests import Request
from m3link.model.senses.resolver import SenseResolver

TITLES = [
    *["Malawi", "Zambia", "Italy", "United States", "Mars", "Earth", "Venus", "美国", "法国"],
    *["President", "President (band)", "President of Malawi", "President of Italy"],
    *["Army", "United States Army", "Italian Army", "Pizza", "iPhone", "总统", "美国总统"],
    *["Atmosphere", "Atmosphere of Mars", "Atmosphere of Earth", "Georgia (country)"],
    *["Embassy", "Embassy of Italy, Lima", "Embassy of Malawi"],
    *["Georgia (U.S. state)", "Flag", "Flag of Georgia (country)", "Flag of Georgia (U.S. state)"],
]
DESCRIPTIONS = {
    "Zambia": "Zambia is a country in Africa, bordered by Malawi.",
    "Joyce Banda": "Joyce Banda is a Malawian politician.",
}


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("senses")
    titles = dict.fromkeys(TITLES) | DESCRIPTIONS
    build_index([{"id": t, "title": t, "description": d} for t, d in titles.items()], None, folder)
    return folder


@pytest.fixture(scope="module")
def resolver(kb):
    return SenseResolver(Dictionary(open_kb(kb)))


def parse(marked, kind):
    """The cascade's answers are marked as [surface|entity], [entity] or, for NIL, [surface|]."""
    text, answers = "", []
    for place, part in enumerate(re.split(r"[\[\]]", marked)):
        surface, bar, entity = part.partition("|")
        if place % 2:
            entity = (entity if bar else surface) or None
            span = len(text), len(text) + len(surface)
            answers.append(Annotation(*span, surface, entity, entity, None, 0.6, kind))
        text += surface
    spans = tuple(answer[:2] for answer in answers) if kind == "given" else None
    return Request(text, spans), answers


def resolved(resolver, marked, kind="given"):
    request, answers = parse(marked, kind)
    return {a.surface: (a.entity_id, a.sense_id) for a in resolver.resolve([request], [answers])[0]}


@pytest.mark.parametrize("cascade", ["President", "President of Italy", "President of Malawi", ""])
@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("[Malawi]'s {} resigns", "President of Malawi"),
        ("Malawi’s new {} is sworn in", "President of Malawi"),
        ("Malawian {} resigns", "President of Malawi"),
        ("malawi {} resigns", "President of Malawi"),
        ("[Italy]'s leader meets {} of [Malawi]", "President of Malawi"),
        ("[Malawi] mourns its {}", "President of Malawi"),
        ("[Zambia]'s {} visits [Malawi]", None),
        ("[Kenya|]'s {} resigns", None),
        ("the {} of Kenya resigns", None),
        ("Zambian {} resigns", None),
        ("[Zambia] mourns its {}", None),
    ],
)
def test_the_owner_decides_whatever_the_cascade_chose(resolver, marked, expected, cascade):
    answers = resolved(resolver, marked.format(f"[president|{cascade}]"))
    assert answers["president"] == (expected, "President")


@pytest.mark.parametrize("cascade", ["President", "President of Malawi", ""])
def test_a_generic_use_takes_the_sense(resolver, cascade):
    answers = resolved(resolver, f"what does a [president|{cascade}] do")
    assert answers == {"president": ("President", None)}


@pytest.mark.parametrize(
    ("marked", "surface", "entity", "sense"),
    [
        (
            "[Mars] lost its [atmosphere|Atmosphere]",
            "atmosphere",
            "Atmosphere of Mars",
            "Atmosphere",
        ),
        ("[US|United States] [army|Army] recruits", "army", "United States Army", "Army"),
        ("[Italy]'s [army|Army] recruits", "army", "Italian Army", "Army"),
        ("[US army|] recruits", "US army", "United States Army", "Army"),
        ("[President of Zambia|President of Italy]", "President of Zambia", None, "President"),
        ("[President|] [Joyce Banda] spoke", "President", "President of Malawi", "President"),
        ("the [President of Italy]", "President of Italy", "President of Italy", "President"),
        ("[美国]的[总统]辞职", "总统", "美国总统", "总统"),
        ("[法国][总统|美国总统]辞职", "总统", None, "总统"),
        ("[Malawi]'s [President|President (band)]", "President", "President (band)", None),
        ("[Italy]'s [embassy|Embassy] shuts", "embassy", None, "Embassy"),
        ("an Italian [pizza|Pizza] place", "pizza", "Pizza", None),
        ("Apple's [iphone|iPhone] sells", "iphone", "iPhone", None),
    ],
)
def test_other_words_and_forms(resolver, marked, surface, entity, sense):
    assert resolved(resolver, marked)[surface] == (entity, sense)


@pytest.mark.parametrize("kind", ["country", "U.S. state"])
def test_the_linked_entity_brings_in_its_own_reference(resolver, kind):
    answers = resolved(resolver, f"[Georgia|Georgia ({kind})]'s [flag|Flag] is new")
    assert answers["flag"] == (f"Flag of Georgia ({kind})", "Flag")


def test_an_unasked_common_noun_is_reported_only_where_it_names_one_thing(resolver, kb):
    assert resolved(resolver, "[Malawi]'s president resigns", "name") == {
        "Malawi": ("Malawi", None),
        "president": ("President of Malawi", "President"),
    }
    assert "army" in resolved(resolver, "[Italy] sends its army to Rome", "name")
    for marked in (
        "[Italy]'s pizza is best",
        "[Malawian|Malawi] president resigns",
        "[Italy] sells its army boots",
    ):
        assert len(resolved(resolver, marked, "name")) == 1
    assert list(resolved(resolver, "[Malawi]'s president resigns")) == ["Malawi"]
    concepts = SenseResolver(Dictionary(open_kb(kb)), concepts=True)
    assert "president" in resolved(concepts, "[Malawian|Malawi] president resigns", "name")


PIECES = ["[Malawi]", "[Zambia]", "[president|]", "[army|Army]", "[US army|]", "[!|]", "[美国]"]
PIECES += ["'s", " ", " ", " of ", " its ", "the", "president", "Italian", ".", "的", "总统", "\n"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), max_size=6))
def test_spans_are_kept_and_no_text_depends_on_its_batch(resolver, texts):
    parsed = [parse(text, random.Random(text).choice(["given", "name"])) for text in texts]
    together = resolver.resolve([request for request, _ in parsed], [some for _, some in parsed])
    for (request, before), after in zip(parsed, together, strict=True):
        assert resolver.resolve([request], [before]) == [after]
        spans = [answer[:2] for answer in after]
        assert {answer[:2] for answer in before} <= set(spans)
        assert request.spans is None or tuple(spans) == request.spans
        assert all(left[1] <= right[0] for left, right in pairwise(spans))
        assert all(a.surface == request.text[a.start : a.end] and 0 <= a.score <= 1 for a in after)


def test_the_linker_and_its_explanations_carry_senses(kb):
    linker = Linker(kb, device="cpu", concepts=True)
    texts = ["Malawi's president resigns", "Zambia's president resigns", "what does a president do"]
    for spans in (None, [[(9, 18)], [(9, 18)], [(12, 21)]]):
        linked = linker.link(texts, spans)
        assert [
            (a.entity_id, a.sense_id) for s in linked for a in s if a.surface == "president"
        ] == [
            ("President of Malawi", "President"),
            (None, "President"),
            ("President", None),
        ]
        for answers, explained in zip(linked, linker.explain(texts, spans), strict=True):
            assert [each.annotation for each in explained] == answers
            assert [each.options[0].entity_id for each in explained] == [
                a.entity_id for a in answers
            ]


def test_the_link_command_needs_no_option(kb, m3link):
    command = ["link", "Malawi's president resigns", "--kb", kb]
    last = m3link(*command).splitlines()[-1]
    assert re.match(r"9-18 +president +President of Malawi .* President$", last)
    assert re.search(r"2 +president +President of Malawi .*\*", m3link(*command, "--explain"))
