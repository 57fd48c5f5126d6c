import json

import numpy as np
import pytest

from m3link.kb_index.errors import UserError
from m3link.kb_index.normalise import key_hash
from m3link.kb_index.records import MAX_CANDIDATES
from m3link.kb_index.store import open_kb


def ranked_ids(kb, key):
    if not kb.has_keys(np.array([key_hash(key)]))[0]:
        return []
    [postings] = kb.postings([key_hash(key)])
    return [entity.id for entity in kb.entities(postings["entity"].tolist())]


def test_an_id_and_a_title_are_enough(make_kb):
    kb = open_kb(make_kb("id,title\n007,James Bond\n"))
    assert kb.entities([1]) == [("007", "James Bond", None, None)]
    assert ranked_ids(kb, "jamesbond") == ranked_ids(kb, "bond") == ["007"]
    assert ranked_ids(kb, "nobody") == []
    assert kb.known_ids(["007", "7"]) == {"007"}


def test_namesakes_are_ranked_by_views_and_by_links(make_kb):
    entities = "id,title,page_views\nband,Nile (band),500\nriver,Nile (river),900\n"
    assert ranked_ids(open_kb(make_kb(entities)), "nile") == ["river", "band"]
    linked = make_kb(entities, "alias,entity_id,link_count\nNile,band,40\nNile,river,1\n")
    assert ranked_ids(open_kb(linked), "nile") == ["band", "river"]


def test_unknown_views_are_estimated_from_links(make_kb):
    entities = "id,title,page_views\na,Alpha,100\nb,Beta,5000\nfamous,Gamma,\n"
    aliases = "alias,entity_id,link_count\nA,a,1\nB,b,200\nG,famous,200\n"
    [postings] = open_kb(make_kb(entities, aliases)).postings([key_hash("gamma")])
    assert postings["views"][0] == pytest.approx(5000, rel=0.01)


def test_only_the_best_candidates_of_a_key_are_kept(make_kb):
    rows = "".join(f"{n},Smith ({n}),{n}\n" for n in range(1, 101))
    ids = ranked_ids(open_kb(make_kb("id,title,page_views\n" + rows)), "smith")
    assert ids == [str(n) for n in range(100, 100 - MAX_CANDIDATES, -1)]


def test_grouped_digits_are_thousands(make_kb):
    kb = open_kb(make_kb('id;title;page_views\na;Alpha;1.200\nb;Beta;"1,200"\nc;Gamma;1200.0\n'))
    found = kb.postings([key_hash(key) for key in ("alpha", "beta", "gamma")])
    assert [postings["views"][0] for postings in found] == [1200] * 3


@pytest.mark.parametrize(
    ("entities", "aliases", "message"),
    [
        ("id,title\na,One\nb,Two\na,Three\n", None, r"more than one row: 'a' \(rows 1, 3\)"),
        ("id,title\na,One\n", "alias,entity_id\nUno,a\nDos,b\n", r"not in .*: 'b' \(row 2\)"),
        ("id,title\na,\n", None, "row 1: bad title"),
        ("id,title,page_views\na,One,many\n", None, "row 1: bad page_views 'many': it must be"),
        ("id,title\na,One\na,Two\n", "name,entity_id\n", "'alias'"),  # before any entity is read
        ("id,name\na,One\n", None, "'title'"),
        ("id,title\n", None, "no entities"),
    ],
)
def test_faulty_tables_are_refused_by_row(make_kb, entities, aliases, message):
    with pytest.raises(UserError, match=message):
        make_kb(entities, aliases)


def test_a_failed_build_leaves_the_old_index_serving(make_kb):
    folder = make_kb("id,title\na,Alpha\n")
    with pytest.raises(UserError):
        make_kb("id,title\nb,Beta\nb,Beta\n")
    assert ranked_ids(open_kb(folder), "alpha") == ["a"]


def test_a_job_keeps_its_revision_through_a_rebuild(make_kb):
    folder = make_kb("id,title\na,Alpha\n")
    running = open_kb(folder)
    make_kb("id,title\nb,Alpha\n")
    assert (
        ranked_ids(running, "alpha") == ranked_ids(open_kb(folder, running.info), "alpha") == ["a"]
    )
    assert ranked_ids(open_kb(folder), "alpha") == ["b"]


def test_a_build_leaves_a_folder_of_other_files_alone(make_kb, tmp_path):
    (tmp_path / "kb").mkdir()
    (tmp_path / "kb" / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="not a KB"):
        make_kb("id,title\na,Alpha\n")


def test_a_newer_format_is_refused(make_kb):
    manifest = make_kb("id,title\na,Alpha\n") / "kb.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(UserError, match="format 99"):
        open_kb(manifest.parent)
