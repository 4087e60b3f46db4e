"""Every example in the README and the manual runs, and the manual keeps up with the code."""

import re
import shlex
import shutil
import sys
import types
from pathlib import Path

import pytest

from effortframe.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sql|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.filterwarnings("ignore::effortframe.DataWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("output"))
    monkeypatch.chdir(tmp_path)
    session = types.ModuleType("manual")
    monkeypatch.setitem(sys.modules, "manual", session)
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), vars(session))
        elif language == "sql":
            session.repo.sql(code)
        else:
            for command in re.findall(r"^\$ effortframe (.*)", code, re.MULTILINE):
                assert main(shlex.split(command)) == 0, command


def test_the_short_start_says_what_it_gives():
    page, found = (ROOT / "docs" / "getting-started.md").read_text("utf-8").partition("## Five projects")[2], {}
    exec(BLOCK.search(page)[2], found)
    assert (
        f"one chance in four of an overrun, and an 80% chance needs about {round(found['bid']['p80'][0], -2):,.0f}"
        in page
    )
    assert found["bid"]["p_overrun"][0] == pytest.approx(1 / 4, abs=0.03)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
