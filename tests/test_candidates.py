import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from m3link.kb_index.cache import BatchCache
from m3link.kb_index.candidates import find_candidates
from m3link.kb_index.dictionary import Dictionary
from m3link.kb_index.normalise import folded_words
from m3link.kb_index.records import Match
from m3link.kb_index.stems import stems
from m3link.kb_index.store import open_kb

TITLES = [
    *("São Paulo", "Paris, Texas", "Mercury (planet)", "Serena Williams", "Inter Miami CF"),
    *("African Union", "Facebook", "The Beatles", "C++", "C", "AT&T", "Malawi", "!!!", "姚明"),
    *("President of Malawi", "Prime Minister of Cambodia", "Stamford, Connecticut", "Lockdowns"),
    *("Old Senate chamber", "臺北市", "科比·布莱恩特"),
]


@pytest.fixture
def dictionary(make_kb):
    return Dictionary(open_kb(make_kb("id,title\n" + "".join(f'"{t}","{t}"\n' for t in TITLES))))


def candidates(dictionary, *surfaces):
    """Those of the first surface, with the way that each matched."""
    found = find_candidates(dictionary, [surfaces])
    postings = found.postings[found.mention == 0]
    entities = dictionary.entities(postings["entity"].tolist())
    return {e.id: Match(int(m)) for e, m in zip(entities, postings["match"], strict=True)}


@pytest.mark.parametrize(
    ("surface", "title", "match"),
    [
        ("SAO PAULO", "São Paulo", Match.TITLE),
        (unicodedata.normalize("NFD", "São Paulo"), "São Paulo", Match.TITLE),
        ("paris", "Paris, Texas", Match.UNQUALIFIED),
        ("Mercury", "Mercury (planet)", Match.UNQUALIFIED),
        ("beatles", "The Beatles", Match.UNQUALIFIED),
        ("Serena", "Serena Williams", Match.FIRST_WORDS),
        ("Williams", "Serena Williams", Match.LAST_WORDS),
        ("Inter Miami", "Inter Miami CF", Match.FIRST_WORDS),
        ("A.U.", "African Union", Match.INITIALS),
        ("face book", "Facebook", Match.RESPACED),
        ("Facebook's", "Facebook", Match.INFLECTED),
        ("facebok", "Facebook", Match.TYPO),
        ("c++", "C++", Match.TITLE),
        ("AT&amp;T", "AT&T", Match.TITLE),
        ("!!!", "!!!", Match.TITLE),
        ("姚明", "姚明", Match.TITLE),
        ("台北市", "臺北市", Match.TITLE),
        ("台北", "臺北市", Match.FIRST_WORDS),
        ("科比", "科比·布莱恩特", Match.FIRST_WORDS),
        ("ＦＡＣＥＢＯＯＫ", "Facebook", Match.TITLE),
        ("lockdown", "Lockdowns", Match.INFLECTED),
        ("Cambodian prime minister", "Prime Minister of Cambodia", Match.WORDS),
        ("stamford ct", "Stamford, Connecticut", Match.WORDS),
        ("old chamber", "Old Senate chamber", Match.TITLE_ADDS),
    ],
)
def test_a_surface_reaches_its_entity(dictionary, surface, title, match):
    found = candidates(dictionary, surface)
    assert list(found) == [title]
    assert match in found[title]


def test_a_neighbour_makes_a_general_word_specific(dictionary):
    assert Match.COMPOSED in candidates(dictionary, "president", "Malawi")["President of Malawi"]
    assert Match.COMPOSED not in candidates(dictionary, "president")["President of Malawi"]


def test_a_demonym_brings_in_the_reference_of_its_country(dictionary):
    found = candidates(dictionary, "prime minister", "Cambodian")
    assert Match.COMPOSED in found["Prime Minister of Cambodia"]


def test_wider_keys_are_not_tried_where_the_name_is_convincing(make_kb):
    entities = "id,title\nturkey,Turkey\nturks,Turks\n"
    for links, expected in ((500, ["turkey"]), (1, ["turkey", "turks"])):
        kb = make_kb(entities, f"alias,entity_id,link_count\nTurkey,turkey,{links}\n", str(links))
        assert list(candidates(Dictionary(open_kb(kb)), "Turkey")) == expected


@given(st.permutations(["prime", "ministers", "Cambodia"]))
def test_word_search_ignores_order_and_endings(words):
    assert stems(folded_words(" of ".join(words))) == stems(["cambodian", "prime", "minister"])


def test_words_are_dropped_only_in_a_large_kb_that_knows_them(dictionary, monkeypatch):
    assert candidates(dictionary, "Facebook Malawi") == {}
    monkeypatch.setattr("m3link.kb_index.candidates.SMALL_KB", 0)
    assert Match.MENTION_ADDS in candidates(dictionary, "Facebook Malawi")["Facebook"]
    assert candidates(dictionary, "Facebook Okoloma") == {}


def test_an_unknown_surface_has_no_candidates(dictionary):
    assert candidates(dictionary, "Tavrin Okoloma") == candidates(dictionary, "?") == {}


def test_a_scan_knows_each_span_and_never_joins_two_texts(dictionary):
    first, empty, last = dictionary.scan(["to São Paulo, face", "", "book"])
    assert first.words.tolist() == [[0, 2], [3, 6], [7, 12], [14, 18]]
    assert list(zip(*(first.summaries["match"] & Match.TITLE.value).nonzero(), strict=True)) == [
        (1, 1)
    ]
    assert len(empty.words) == 0
    assert not last.summaries["match"].any()


@given(st.text("abcßéÅñ .-'7", min_size=1).filter(lambda text: any(map(str.isalnum, text))))
def test_keys_ignore_case_and_composition(surface):
    forms = [surface.upper(), surface.lower(), unicodedata.normalize("NFD", surface)]
    assert all(folded_words(form) == folded_words(surface) for form in forms)


@given(st.lists(st.lists(st.integers(0, 9))))
def test_a_small_cache_answers_as_its_source_does(batches):
    cache = BatchCache(3)
    for keys in batches:
        assert cache.get(keys, lambda missing: [-key for key in missing]) == [-k for k in keys]


def test_a_cache_fetches_each_miss_once_and_stays_bounded():
    cache, fetched = BatchCache(2), []
    for keys in ([1, 1, 2], [2, 1], [3, 4], [1]):
        cache.get(keys, lambda missing: fetched.append(missing) or missing)
    assert fetched == [[1, 2], [3, 4], [1]]
