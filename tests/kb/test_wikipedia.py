import bz2
import gzip

import pytest
from wiki_samples import MANY, PAGES, ids, multistream, records, xml

from m3link.kb_index.store import open_kb
from m3link.model.labelled import read_labelled


def aliases(kb):
    return {entity_id: list(map(tuple, r.aliases)) for entity_id, r in records(kb).items()}


def test_articles_become_entities(build):
    assert {r.id: (r.title, r.description) for r in records(build(xml())).values()} == {
        "Oslo": ("Oslo", "Oslo is the capital of Norway."),
        "Norway": ("Norway", "Country in Europe"),
        "Fjord": ("Fjord", "A fjord is a long inlet in norway."),
        "Quicksilver": ("Quicksilver", "A liquid metal."),
        "Hermes_(ship)": ("Hermes (ship)", "A ship of Norway."),
    }


def test_links_redirects_and_disambiguation_pages_give_aliases(build):
    assert aliases(build(xml())) == {
        "Oslo": [
            ("Christiania", 0, True),
            ("Kristiania", 0, True),
            ("Oslo", 2, False),
            ("the old town", 1, False),
        ],
        "Norway": [("Norway", 3, False), ("norway", 1, False)],
        "Fjord": [("fjord", 1, False), ("fjords", 1, False)],
        "Quicksilver": [("Mercury", 0, False), ("Quicksilver", 1, False)],
        "Hermes_(ship)": [("Hermes (ship)", 1, False), ("Mercury", 0, False)],
    }


def test_a_wikis_own_disambiguation_templates_are_learned(build):
    pages = {
        "Bank (Begriff)": "* [[Sitzbank]]\n{{BKL}}",
        "Sitzbank": "[[Datei:B.jpg|mini|Eine Bank.]]{{Hinweis}}Eine '''Sitzbank''' ist ein Möbel.",
        "Schalter": "Man schreibt <nowiki>__DISAMBIG__</nowiki>.<!-- __DISAMBIG__ -->",
        "Vorlage:BKL": ("Vorlage:Mehrdeutig",),
        "Vorlage:Mehrdeutig": "{{Kasten}}",
        "Vorlage:Kasten": "<includeonly>{{#if:x|__DISAMBIG__}}</includeonly>",
        "Vorlage:Hinweis": "{{#if:{{{1|}}}|{{Kasten}}}}<noinclude>{{Kasten}}</noinclude>",
    }
    kb = build(xml(pages, language="de", names=("Datei", "Vorlage", "Kategorie")))
    assert list(records(kb)) == ["Sitzbank", "Schalter"]
    assert records(kb)["Sitzbank"].description == "Eine Sitzbank ist ein Möbel."
    assert aliases(kb)["Sitzbank"][0] == ("Bank", 0, False)


def test_chinese(build):
    pages = {
        "姚明": "'''姚明'''生于[[上海市|上海]]的-{zh-cn:医院;zh-tw:醫院}-。他很高。",
        "上海市": "",
    }
    kb = build(xml(pages, language="zh"))
    assert records(kb)["姚明"].description == "姚明生于上海的医院。"
    assert aliases(kb)["上海市"] == [("上海", 1, False)]


def test_the_last_revision_of_a_page_counts(build):
    older = b"<revision><text>Old.</text></revision><revision>"
    assert (
        records(build(xml({"A": "New."}).replace(b"<revision>", older)))["A"].description == "New."
    )


@pytest.mark.parametrize(
    ("name", "dump", "workers"),
    [
        ("plain.xml", xml(), 1),
        ("streams.xml.bz2", multistream(), 2),
        ("one-stream.xml.bz2", bz2.compress(xml()), 1),
        ("whole.xml.gz", gzip.compress(xml(), compresslevel=0), 2),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_packaging_and_split_gives_the_same_kb(build, request, name, dump, workers):
    expected = open_kb(build(xml())).info
    request.getfixturevalue("small_pieces")
    assert open_kb(build(dump, "--workers", workers, name=name)).info == expected


def test_parts_in_any_order_give_the_same_kb(build, file):
    expected, pages = open_kb(build(xml())).info, list(PAGES.items())
    assert (
        open_kb(build(xml(dict(pages[4:]), 5), file("1.xml", xml(dict(pages[:4]))))).info
        == expected
    )


def test_on_a_dask_cluster(build, small_pieces):
    distributed = pytest.importorskip("distributed")
    expected = open_kb(build(xml(), "--workers", 1)).info
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **local) as cluster:
        address = f"--dask_client_address={cluster.scheduler_address}"
        kb = build(multistream(), address, name="pages.xml.bz2")
    assert open_kb(kb).info == expected


def test_the_training_set_holds_linked_sentences(build, tmp_path):
    build(xml(), "--training-set", tmp_path / "train.jsonl", "--training-share", 1)
    assert [
        (text, [(text[gold.start : gold.end], gold.entity_id) for gold in mentions])
        for text, mentions in read_labelled(tmp_path / "train.jsonl")
    ] == [
        ("Oslo is the capital of Norway.", [("Norway", "Norway")]),
        ("It lies on a fjord.", [("fjord", "Fjord")]),
        ("Norway has many fjords.", [("fjords", "Fjord")]),
        (
            "Its capital is the old town, far from Atlantis and Mercury.",
            [("the old town", "Oslo"), ("Atlantis", None)],
        ),
        ("A fjord is a long inlet in norway.", [("norway", "Norway")]),
        ("A ship of Norway.", [("Norway", "Norway")]),
    ]


def test_a_link_is_counted_or_labelled_and_never_both(build, tmp_path):
    sets = tmp_path / "train.parquet", tmp_path / "dev.parquet"
    kb = build(xml(MANY), "--training-set", sets[0], "--dev-set", sets[1], "--training-share", 0.5)
    counted = [entity_id for entity_id, own in aliases(kb).items() if own]
    train, dev = ([e.mentions[0].entity_id for e in read_labelled(path)] for path in sets)
    assert len(counted) > 15 and len(train) > len(dev) > 0
    assert sorted(counted + train + dev) == sorted(records(kb))


def test_real_dumps(public_data, m3link, tmp_path):
    def built(option, name, *more):
        m3link("kb", "build", option, public_data / "dumps" / name, *more, "--output", tmp_path)
        return records(tmp_path)

    english = built("--wikipedia", "enwiki-pages-articles-sample.xml.bz2")
    assert english["Alberta"].description == "Alberta is a western province of Canada."
    assert ids(tmp_path, "AssistiveTechnology") == ["Assistive_technology"]
    assert "Alien" not in english
    assert all(record.description for record in english.values() if "List" not in record.id)
    assert len(built("--wikipedia", "ltgwiki-pages-articles.xml.bz2")) > 800
    assert (
        built("--wikidata", "wikidata-sample.json.bz2", "--language", "zh")["Q31"].title == "比利时"
    )


def test_real_page_views_and_props(public_data, build):
    folder = public_data / "dumps"
    views, props = sorted(folder.glob("pageviews-*")), folder.glob("*page_props*")
    dump = xml({"Obergesteln": ""}, first_id=3824, language="rm")
    [record] = records(build(dump, "--pageviews", *views, "--page-props", *props)).values()
    assert (record.qid, record.page_views) == ("Q662541", 1)
