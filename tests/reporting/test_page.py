"""The example's report, in a real browser."""

import os
import shutil
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import effortframe as ef

EXAMPLES = Path(__file__).parents[2] / "examples"
NAMES = ["<script>alert(1)</script>", "=1+1", "[red]", '"><img src="missing.png">', "{{ 7 * 7 }}" + "W" * 200]
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def test_the_charts_draw_names_stay_text_and_nothing_is_requested(tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no chromium on PATH")
    new = ef.read(EXAMPLES / "new_projects.csv").with_columns(name=pl.Series(NAMES))
    with pytest.warns(ef.DataWarning, match="In the backtest"):
        ef.report(EXAMPLES / "report.toml", new, output=(path := tmp_path / "report.html"), title=NAMES[0], folds=3)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=OFFLINE) as browser:
        page, requests, complaints = browser.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))  # such as a request that the page blocked
        page.goto(path.as_uri())
        for width in (1200, 375):
            page.set_viewport_size({"width": width, "height": 800})
            charts = page.locator("figure:visible").all()
            assert len(charts) == 7
            for chart in charts:
                assert chart.bounding_box()["width"] > 300
                marks = chart.locator(".marks").evaluate_all("paths => paths.map(path => path.getBBox().width)")
                assert max(marks) > 0
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert all(name in page.inner_text("#estimates table") for name in NAMES)
        assert "<script>alert(1)" in page.locator("#estimates figure:visible").text_content()
        assert (page.title(), page.locator("script, img").count()) == (NAMES[0], 0)
        assert (requests, complaints) == ([path.as_uri()], [])
