"""The report in a real browser: Chromium from the PATH, or from M3LINK_BROWSER."""

import os
import shutil

import pytest

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = "</script><!--<img src=x onerror=alert(1)>{{7*7}}&amp;"


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("M3LINK_BROWSER") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if not path:
        pytest.skip("no Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=["--disable-gpu", *OFFLINE])


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens the page, which must load nothing else and log nothing."""
    page, events = browser.new_page(), []
    for event in ("console", "pageerror", "dialog", "request"):
        page.on(event, lambda each: events.append(getattr(each, "url", each)))
    address = (tmp_path / "report" / "report.html").as_uri()
    yield lambda: page.goto(address) and page
    page.close()
    assert events == [address]


def test_errors_show_their_candidates_and_turns(evaluate, write_set, example_kb, open_report):
    text = "🎉 Li Na beat Cibulkova in Australian Open"
    gold = write_set("gold", [(text, ("Li Na", "Li_Na_(singer)"), ("Cibulkova", None))])
    evaluate(gold, "--kb", example_kb, "--effort", "full", "--partial", "gold")
    page = open_report()
    expect(page.locator("figure svg")).to_have_count(4)
    expect(page.locator("#list mark")).to_have_text(["Li Na", "Cibulkova"])
    page.get_by_role("button", name="Wrong choice").click()
    page.locator("#list summary").click()
    expect(page.locator(".candidates .label")).to_contain_text("Li Na (singer)")
    expect(page.locator(".candidates .answer")).to_contain_text("Li Na (tennis)")
    expect(page.locator(".turns tbody tr")).to_have_count(2)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_markup_in_texts_titles_and_names_stays_text(evaluate, write_set, make_kb, open_report):
    kb = make_kb(f"id,title\n{MARKUP}1,{MARKUP}\n")
    text, name = f"{MARKUP} Oslo {MARKUP}", "<b onclick='x'>&"
    gold = write_set(name, [(text, (MARKUP, f"{MARKUP}1"), ("Oslo", f"{MARKUP}2"))], [MARKUP])
    evaluate(gold, "--predictions", write_set("<i>", [(text, (MARKUP, "<u>"))]), "--kb", kb)
    page = open_report()
    page.locator("#list summary").first.click()
    expect(page.locator(".excerpt").first).to_have_text(text)
    expect(page.locator(".candidates")).to_contain_text(MARKUP)
    expect(page.locator(".notes")).to_contain_text(MARKUP)
    expect(page.locator(".panel h2")).to_have_text(name)
    expect(page.locator("img, [onclick], header i, #list u")).to_have_count(0)


def test_sets_causes_changes_and_search_filter_a_long_list(
    evaluate, write_set, open_report, tmp_path
):
    def rows(links):
        return [(f"Zoë {number}", ("Zoë", link)) for number, link in enumerate(links)]

    sets = write_set("big", rows("A" * 3000)), write_set("small", [("Bo", ("Bo", None))])
    for links in (["B"] * 3000, ["A"] * 10 + [None] * 30 + ["B"] * 2960):
        earlier = ["--baseline", tmp_path / "report"] if links[0] == "A" else []
        found = write_set("found", [*rows(links), ("Bo", ("Bo", "B"))])
        evaluate(*sets, "--predictions", found, *earlier)
    page = open_report()
    status = page.get_by_role("status")
    expect(status).to_contain_text("1-25 of 2,991")
    page.get_by_role("button", name="False NIL").click()
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#list details")).to_have_count(5)
    page.get_by_role("button", name="Fixed").click()
    page.get_by_role("searchbox").fill("zoe 7")
    expect(page.locator("#list summary")).to_have_count(1)
    expect(page.locator("#list summary")).to_contain_text("BaselineB")
    page.get_by_role("searchbox").fill("")
    page.get_by_role("button", name="All errors").click()
    page.get_by_role("button", name="small").click()
    expect(page.locator(".panel:visible h2")).to_have_text("small")
    expect(page.locator("#list .tag")).to_have_text(["Missed NIL"])
