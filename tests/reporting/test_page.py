"""The pages for projects and for tickets, in a real browser."""

import os
import shutil
import warnings
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

import effortframe as ef

EXAMPLES = Path(__file__).parents[2] / "examples"
NAMES = ["<script>alert(1)</script>", "=1+1", "[red]", '"><img src="missing.png">', "{{ 7 * 7 }}" + "W" * 140]
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
A4 = 688  # pixels between the margins
HIDDEN = """() => [...document.querySelectorAll("th, td, figure")]
    .filter(cell => !cell.checkVisibility() || !cell.getBoundingClientRect().width).map(cell => cell.textContent)"""
# Whatever leaves the page, and any cell that its own text does not fit.
CUT = """() => [...document.querySelectorAll("body *:not(svg *), svg text")].filter(element => {
    const box = element.getBoundingClientRect();
    const spills = element.matches("th, td") && element.scrollWidth > element.clientWidth + 1;
    return spills || box.left < -1 || box.right > document.documentElement.clientWidth + 1;
}).map(element => element.textContent.slice(0, 60))"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no chromium on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=OFFLINE) as browser:
        yield browser


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, quick = tmp_path_factory.mktemp("pages"), {"folds": 2, "baselines": "regression"}
    new = ef.read(EXAMPLES / "new_projects.csv").with_columns(name=pl.Series(NAMES))
    plan = {"forecast": {"start": date(2024, 12, 24)}, "deadline": date(2025, 2, 15), "total_budget": 300}
    with warnings.catch_warnings(action="ignore", category=ef.DataWarning):
        ef.report(
            EXAMPLES / "report.toml", new, output=folder / "projects.html", title=NAMES[0], quantiles=0.95, **quick
        )
        ef.report(EXAMPLES / "jira.csv", features="summary", output=folder / "tickets.html", detail=6, **plan, **quick)
    return folder


@pytest.mark.parametrize("name", ["projects", "tickets"])
def test_nothing_is_hidden_cut_or_inaccessible_on_a_phone_a_desk_or_paper(browser, folder, name):
    page = browser.new_page(viewport={"width": A4, "height": 800})
    page.goto((folder / f"{name}.html").as_uri())
    page.emulate_media(media="print")  # which unfolds everything by itself
    assert (page.evaluate(HIDDEN), page.evaluate(CUT)) == ([], [])
    page.emulate_media(media="screen")
    page.locator("details").evaluate_all("folds => folds.forEach(fold => fold.open = true)")
    for width in (360, 768, 1200):
        page.set_viewport_size({"width": width, "height": 800})
        assert (page.evaluate(HIDDEN), page.evaluate(CUT)) == ([], [])
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if width != 768:
            results = Axe().run(page)
            assert results.violations_count == 0, results.generate_snapshot()
    # Colour is never the only signal: in a legend, no two keys differ in nothing else.
    for legend in page.locator(".legend").all():
        forms = legend.locator("li > svg").evaluate_all("keys => keys.map(key => key.innerHTML.replace(/#\\w+/g, ''))")
        assert len(set(forms)) == len(forms) > 0


def test_the_charts_draw_names_stay_text_and_nothing_is_requested(browser, folder):
    page, requests, complaints, address = browser.new_page(), [], [], (folder / "projects.html").as_uri()
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))  # such as a request that the page blocked
    page.goto(address)
    charts = page.locator("figure").all()
    assert len(charts) == 7
    for chart in charts:
        assert max(chart.locator(".marks").evaluate_all("marks => marks.map(mark => mark.getBBox().width)")) > 100
    assert all(name in page.inner_text("#estimates table") for name in NAMES)
    assert "<script>alert(1)" in page.locator("#estimates figure").text_content()
    assert (page.title(), page.locator("script, img").count()) == (NAMES[0], 0)
    assert (requests, complaints) == ([address], [])
    for link in page.locator("nav a").all():
        assert page.inner_text(f"{link.get_attribute('href')} > h2") == link.inner_text()
