import inspect
import subprocess
import sys

import polars as pl
import polars.selectors as cs
import pytest
from polars.testing import assert_frame_equal

import effortframe as ef
from effortframe.verbs import VERBS

HISTORY = ef.datasets.sample(30, gaps=0).select("project_id", "effort", "size", "team_size")


@pytest.mark.parametrize("verb", VERBS)
def test_verbs_keep_their_signature_and_docstring(verb):
    function, bound = getattr(ef, verb), getattr(HISTORY.effort, verb)
    assert list(inspect.signature(bound).parameters) == list(inspect.signature(function).parameters)[1:]
    assert bound.__doc__ == function.__doc__ is not None


def test_lazy_frames_selectors_and_pipe_agree():
    expected = HISTORY.effort.estimate(HISTORY.head(2), ["size", "team_size"])
    assert_frame_equal(HISTORY.lazy().effort.estimate(HISTORY.lazy().head(2), cs.ends_with("size")), expected)
    assert_frame_equal(HISTORY.pipe(ef.estimate, HISTORY.head(2), pl.col("size", "team_size")), expected)


def test_unknown_verb():
    with pytest.raises(AttributeError, match="estimat"):
        _ = HISTORY.effort.estimat


def test_import_loads_no_numeric_library_but_polars():
    code = "import sys, effortframe; print(sorted({'numpy', 'scipy', 'duckdb', 'pandera'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_warnings_point_at_the_callers_line():
    with pytest.warns(ef.DataWarning) as caught:
        HISTORY.with_columns(pl.col("effort").shift()).effort.fit()
    assert caught[0].filename == __file__
