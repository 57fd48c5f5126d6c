"""What every store must do alike."""

import json
import random

import numpy as np
import pandas as pd
import pytest
from wiki_samples import candidates, ids, records, xml

from m3link.kb_index import edits
from m3link.kb_index.build import build_index
from m3link.kb_index.errors import UserError
from m3link.kb_index.patching import Draft
from m3link.kb_index.ranking import RankedKB
from m3link.kb_index.server import index
from m3link.kb_index.store import open_kb


def entities(**titles):
    return [{"id": entity_id, "title": title} for entity_id, title in titles.items()]


def test_the_same_candidates_in_the_same_order(
    location, examples, example_kb, example_texts, monkeypatch
):
    monkeypatch.setattr(index, "KEYS_A_DOCUMENT", 2 * index.PACKED)
    info = build_index(examples / "entities.csv", examples / "aliases.csv", location)
    kb, reference = open_kb(location), open_kb(example_kb)
    assert info == kb.info == reference.info
    names = [record.title for record in records(example_kb).values()]
    surfaces = names + " ".join(example_texts).split() + ["lisbn", "", "姚明"]
    expected = candidates(reference, *surfaces)
    assert len(expected) > len(names)
    assert candidates(kb, *surfaces) == expected
    assert records(location) == records(example_kb)


def test_any_text_is_an_id(location):
    odd = ["007", "a b", 'q"\\', "*", "姚明", "x" * 2000, "a\nb", "_id", "🎉", "A", "a"]
    build_index([{"id": each, "title": "Same"} for each in odd], None, location)
    assert ids(location, "same") == odd
    assert open_kb(location).known_ids([*odd, "7", "b"]) == set(odd)
    assert open_kb(location).known_ids([]) == set()


def test_most_titles_set_the_language_and_edits_keep_it(location):
    assert build_index(entities(a="姚明", b="NBA"), None, location).language == "en"
    assert build_index(entities(a="姚明", b="NBA", c="QQ音乐"), None, location).language == "zh"
    edits.add(location, entities(d="Delta", e="Echo"))
    assert open_kb(location).info.language == "zh"


def test_there_is_no_default_kb(location):
    with pytest.raises(UserError, match="no KB at"):
        open_kb(location)


def test_building_twice_gives_the_same_revision(location):
    first, second = (build_index(entities(a="Alpha", b="Beta"), None, location) for _ in range(2))
    assert first == second == open_kb(location).info
    assert list(records(location)) == ["a", "b"]


def test_a_source_that_fails_midway_leaves_the_old_kb_serving(location, monkeypatch):
    old = build_index(entities(a="Alpha"), None, location)

    def failing(_):
        yield 1, b""
        raise OSError("the disk is full")

    monkeypatch.setattr(RankedKB, "postings", failing)
    with pytest.raises(OSError, match="disk is full"):
        build_index(entities(b="Alpha"), None, location)
    assert open_kb(location).info == old
    assert ids(location, "alpha") == ["a"]


def test_a_job_keeps_its_revision_through_edits_and_a_rebuild(location):
    build_index(entities(a="Alpha"), None, location)
    _, started = edits.add(location, entities(b="Alpha"))
    running = open_kb(location)
    edits.remove(location, [{"id": "a"}])
    edits.add(location, entities(c="Alpha"))
    assert ids(location, "alpha") == ["b", "c"]
    build_index(entities(d="Alpha"), None, location)
    assert ids(running, "alpha") == ids(open_kb(location, started), "alpha") == ["a", "b"]
    assert ids(location, "alpha") == ["d"]


def test_a_job_that_outlives_two_builds_fails_clearly(location):
    first, *_ = (build_index(entities(a=title), None, location) for title in ("A", "B", "C"))
    with pytest.raises(UserError, match=f"revision {first.revision} is gone"):
        ids(open_kb(location, first), "a")


def test_of_two_edits_at_once_the_second_is_refused(location):
    build_index(entities(a="Alpha", b="Beta", c="Gamma"), None, location)
    slow = Draft(location, ["a"])
    edits.remove(location, [{"id": "b"}])
    del slow.records["a"]
    with pytest.raises(UserError, match="another command changed"):
        slow.publish()
    assert list(records(location)) == ["a", "c"]


@pytest.mark.parametrize("seed", range(2))
def test_edits_give_the_candidates_of_a_rebuild(location, tmp_path, m3link, seed):
    rng = random.Random(seed)
    words = ["Ash", "Bay", "Cole", "Dale", "Elm"]
    names = words + [f"{a} {b}" for a in words for b in words]

    def entity(number):
        return {"id": f"e{number}", "title": rng.choice(names), "page_views": rng.randrange(3) * 50}

    def alias(entity_id):
        return {"alias": rng.choice(names), "entity_id": entity_id, "link_count": rng.randrange(9)}

    build_index(list(map(entity, range(12))), [alias(f"e{n}") for n in range(8)], location)
    revisions = {open_kb(location).info.revision}
    for _ in range(3):
        added = list(map(entity, rng.sample(range(20), 3)))
        revisions.add(edits.add(location, added, [alias(e["id"]) for e in added])[1].revision)
        held = list(records(location).values())
        named = rng.choice([record for record in held if record.aliases])
        unwanted = [{"alias": named.aliases[0].text.upper(), "entity_id": named.id}]
        revisions.add(edits.remove(location, [{"id": rng.choice(held).id}], unwanted)[1].revision)
    assert len(revisions) == 7

    tables = tmp_path / "entities.parquet", tmp_path / "aliases.jsonl"
    m3link("kb", "export", "--kb", location, "--output", tables[0], "--aliases-output", tables[1])
    rebuilt, edited = build_index(*tables, tmp_path / "rebuilt"), open_kb(location)
    assert candidates(edited, *names) == candidates(tmp_path / "rebuilt", *names)
    for count in ("entities", "aliases", "keys"):
        assert getattr(edited.info, count) == getattr(rebuilt, count)
    assert edited.known_ids([f"e{n}" for n in range(20)]) == set(pd.read_parquet(tables[0])["id"])


def test_a_removed_entity_takes_its_keys_along(location):
    build_index(entities(a="Alpha"), [{"alias": "First", "entity_id": "a"}], location)
    keys = np.array(open_kb(location)._build.keys)
    edits.remove(location, [{"id": "a"}])
    assert not open_kb(location).has_keys(keys).any()
    assert open_kb(location).info.keys == 0


def test_a_dump_is_built_edited_and_linked_from_the_command_line(location, m3link, file, tmp_path):
    m3link("kb", "build", "--wikipedia", file("pages.xml", xml()), "--output", location)
    about = ["--title", "Zorblax Labs", "--description", "Zorblax Labs is a software company."]
    assert "6 entities (+1)" in m3link("kb", "add", "--kb", location, "--id", "Z", *about)
    texts = file("texts.txt", "zorblax labs raises funds\nflights to Oslo\n")
    m3link("annotate", texts, "--kb", location, "--output", tmp_path / "out")
    linked = pd.read_parquet(tmp_path / "out")["entities"]
    assert [[each["entity_id"] for each in row] for row in linked] == [["Z"], ["Oslo"]]
    info = json.loads(m3link("kb", "info", "--kb", location, "--json"))
    assert (info["entities"], info["edits_since_build"]) == (6, 1)
