import pickle
from xml.etree import ElementTree

import polars as pl
import pytest

import effortframe as ef
from effortframe.models import MODELS

pytestmark = pytest.mark.filterwarnings("ignore::effortframe.DataWarning")

MARKUP = "<script>alert(1)</script> $5 & $6"
HISTORY = ef.datasets.sample(40).with_columns(pl.Series(MARKUP, [MARKUP, "<img src=x>"] * 20))


def text_of(html):
    tree = ElementTree.fromstring(html)
    assert {node.tag for node in tree.iter()} <= {
        "div",
        "p",
        "strong",
        "span",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    return "".join(tree.itertext())


@pytest.mark.parametrize("name", list(MODELS))
def test_a_fitted_model_says_what_it_learnt_from(name):
    fitted = ef.fit(HISTORY, ["size", MARKUP], ef.Column("manager_estimate") if name == "column" else name)
    text = text_of(fitted._repr_html_())
    assert f"fitted to {fitted.summary()['projects']} projects" in text
    assert f"size (number), {MARKUP} (category)" in text
    assert ("coefficient" in text) == (name in ("regression", "atlm", "lp4ee"))


def test_its_misses_are_those_of_past_projects():
    history = pl.DataFrame({"effort": [100.0, 210, 330, 450, 520]}).with_columns(
        guess=pl.col("effort") * pl.Series([1.1, 1 / 1.2, 1.5, 1 / 2, 2])
    )
    text = text_of(ef.fit(history, model=ef.Column("guess", known="guess"))._repr_html_())
    assert "50% within a factor of 1.5, and 80% within 2," in text


def test_borrowed_projects_are_not_shown_as_the_users():
    text = text_of(ef.fit(pl.DataFrame(), others=HISTORY)._repr_html_())
    assert "fitted to 0 projects" in text
    assert "Past efforts" not in text


@pytest.mark.parametrize("options", [{}, {"totals": "industry"}])
def test_a_backtest_shows_its_scores_and_stays_a_frame(options):
    results = ef.backtest(HISTORY, None, {MARKUP: "productivity"}, cv="kfold", folds=2, level=0.5, **options)
    html, scores = results._repr_html_(), ef.score(results).row(0, named=True)
    rows = pl.DataFrame._repr_html_(results)
    text = text_of(html.replace(rows, ""))
    assert rows in html
    assert "<script" not in html
    assert f"In the 50% range{MARKUP}{scores['n']}" in text
    assert f"{scores['coverage']:.0%}Smallest" in text
    assert type(results) is pl.DataFrame
    assert "Backtest" not in results.head()._repr_html_()
    assert pickle.loads(pickle.dumps(results)).equals(results)
    results.drop_in_place("estimate")
    assert "Backtest" not in results._repr_html_()
