"""Senses and their references, in every store."""

import json
import random

import pytest

from m3link.kb_index import edits
from m3link.kb_index.build import build_index
from m3link.kb_index.dictionary import Dictionary
from m3link.kb_index.senses import Hierarchy
from m3link.kb_index.store import open_kb


def entities(*titles, **described):
    rows = [{"id": title, "title": title} for title in titles]
    named = {title.replace("_", " "): text for title, text in described.items()}
    return rows + [{"id": title, "title": title, "description": d} for title, d in named.items()]


def links(alias, *ids):
    return [{"alias": alias, "entity_id": each, "link_count": 3} for each in ids]


def tree(location, word):
    senses = Hierarchy(Dictionary(open_kb(location))).senses(word)
    return {sense.id: {each.id for each, _ in references} for sense, references in senses}


def test_titles_alone_make_a_hierarchy_and_edits_keep_it(location):
    titles = ["President (band)", "President of Malawi", "Malawi", "Malawi Army", "Army"]
    build_index(entities(*titles), None, location)
    assert tree(location, "army") == {"Army": {"Malawi Army"}}

    edits.add(location, entities("President", "President of the Gambia"))
    assert tree(location, "president") == {
        "President": {"President of Malawi", "President of the Gambia"},
        "President (band)": set(),
    }
    edits.remove(location, [{"id": "President of Malawi"}, {"id": "Army"}])
    edits.add(location, [{"id": "President of the Gambia", "title": "Banjul"}])
    assert tree(location, "president") == {"President": set(), "President (band)": set()}
    assert tree(location, "army") == {}


def test_links_add_the_references_that_titles_hide(tmp_path):
    rows = entities(
        "Parliament",
        "Parliament (band)",
        "Welsh parliament",
        Bundestag="The Bundestag is the German federal parliament.",
        Storting="The Storting is the Norwegian parliament.",
    )
    aliases = links("parliament", "Parliament", "Bundestag", "Welsh parliament")
    build_index(rows, aliases, tmp_path)
    assert tree(tmp_path, "Parliament") == {
        "Parliament": {"Bundestag", "Welsh parliament"},
        "Parliament (band)": set(),
    }


def test_names_that_only_look_like_references_are_none(tmp_path):
    rows = entities(
        *["King", "King of Spain", "Game", "Game of Thrones", "Thrones", "Larry", "Africa"],
        *["South", "South Africa", "Dog", "Hot", "Hot dog", "King of Spain (song)"],
        Larry_King="Larry King was a television host.",
    )
    aliases = links("King", "Larry King") + links("Africa", "Africa")
    for word in ("King", "Game", "Thrones", "Dog", "Hot"):
        aliases += links(word.lower(), word)
    build_index(rows, aliases, tmp_path)
    assert tree(tmp_path, "king") == {"King": {"King of Spain"}, "Larry King": set()}
    for word in ("Game", "Africa", "Dog"):
        assert tree(tmp_path, word) == {word: set()}


def test_a_large_kb_needs_more_than_a_last_word(tmp_path, monkeypatch):
    monkeypatch.setattr("m3link.kb_index.senses.ENTITIES_A_MEMBER", 10)
    rows = entities(
        *["Army", "Army of Peru", "Chad Army", "Star", "Star of Peru", "Chad Star", "Chad"],
        *["Control", "Flood control", "Chadian control", "Flood", "Mary", "Flood Army"],
        Mary_of_Chad="Mary (1500-1550) was Queen of Chad.",
    )
    aliases = [{"alias": name, "entity_id": name, "link_count": 200} for name in ("Chad", "Flood")]
    aliases += (
        links("flood", "Flood") + links("army", "Army", "Army of Peru") + links("star", "Star")
    )
    aliases += links("control", "Control", "Flood control", "Chadian control")
    build_index(rows, aliases, tmp_path)
    assert tree(tmp_path, "army")["Army"] == {"Army of Peru", "Chad Army"}
    assert tree(tmp_path, "star")["Star"] == {"Star of Peru"}
    assert tree(tmp_path, "control")["Control"] == {"Chadian control"}
    assert tree(tmp_path, "Mary")["Mary"] == set()


def test_chinese_titles_make_a_hierarchy(tmp_path):
    build_index(entities("总统", "美国总统", "美国", "系统"), None, tmp_path)
    assert tree(tmp_path, "总统") == {"总统": {"美国总统"}}


def test_namesakes_do_not_crowd_out_a_reference(tmp_path):
    crowd = [{"id": str(n), "title": f"Flag Day {n}", "page_views": 900} for n in range(70)]
    rare = {"id": "Flag of Niue", "title": "Flag of Niue", "page_views": 1}
    build_index([*entities("Flag"), *crowd, rare], None, tmp_path)
    assert tree(tmp_path, "flag") == {"Flag": {"Flag of Niue"}}


@pytest.mark.parametrize("seed", range(2))
def test_edits_give_the_hierarchy_of_a_rebuild(tmp_path, seed):
    rng = random.Random(seed)
    words, owners = ["Army", "Flag", "Senate"], ["Peru", "Chad", "New Spain"]
    forms = ["{0} of {1}", "{1} {0}", "{0} in the {1}", "{0} ({1})"]
    specific = [form.format(word, owner) for form in forms for word in words for owner in owners]
    titles = rng.sample(specific, 20) + words + owners
    rng.shuffle(titles)
    build_index(entities(*titles[:18]), None, tmp_path / "edited")
    edits.add(tmp_path / "edited", entities(*titles[18:]))
    edits.remove(tmp_path / "edited", entities(*titles[:5]))
    build_index(entities(*titles[5:]), None, tmp_path / "rebuilt")
    trees = [tree(tmp_path / "rebuilt", word) for word in words]
    assert [tree(tmp_path / "edited", word) for word in words] == trees
    assert any(references for each in trees for references in each.values())


def test_lookup_shows_the_hierarchy(tmp_path, m3link):
    titles = ["President", "President of Malawi", "President of Peru", "President (band)"]
    build_index(entities(*titles), None, tmp_path)
    lookup = ["kb", "lookup", "president", "--kb", tmp_path]
    shown = m3link(*lookup).partition("\n\n")[2].splitlines()
    assert [line.split() for line in shown[2:]] == [
        ["President"],
        ["President", "of", "Malawi", "Malawi"],
        ["President", "of", "Peru", "Peru"],
        ["President", "(band)"],
    ]
    found = {each["id"]: each for each in map(json.loads, m3link(*lookup, "--json").splitlines())}
    assert found["President"]["references"] == titles[1:3]
    assert [found[title]["sense_id"] for title in titles] == [None, "President", "President", None]
