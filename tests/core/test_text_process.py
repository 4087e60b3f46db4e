import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from effortframe.core import text_process as tp
from effortframe.core.text_ridge import PENALTY, TextRidge
from effortframe.core.words import unit_rows

N = 90
USUAL = tp.Strength(True, 1)


@pytest.fixture(scope="module")
def case():
    rng = np.random.default_rng(0)
    words = unit_rows(sparse.csr_array(rng.random((N + 5, 60)) < np.geomspace(0.6, 0.005, 60), dtype=np.float32))
    fields = sparse.csr_array(np.eye(4, dtype=np.float32)[rng.integers(4, size=N + 5)])
    meaning = rng.normal(0, 0.1, (N + 5, 3)).astype(np.float32)
    rows = tp.Rows(words, meaning, fields, np.linspace(-1, 0.05, N + 5, dtype=np.float32))
    return rows, (words @ rng.normal(size=60) + rng.normal(0, 0.3, N + 5))[:N]


def plain(rows, y, known):
    """The mean of every row given the `known` ones, from the module's equation."""
    x, f = np.c_[rows.words.toarray(), rows.meaning].astype(float), rows.fields.toarray()
    text, fields, apart = x @ x.T, f @ f.T, np.abs(rows.time[:, None] - rows.time)
    joint = np.exp(-tp.BY_WORDS * (1 - text) - tp.BY_FIELDS * (1 - fields))
    kernel = tp.WORDS * text + tp.FIELDS * fields + tp.JOINT * joint + tp.DRIFT * fields * np.exp(-apart / tp.MEMORY)
    misfit = np.linalg.solve(1e7 + kernel[:N, :N] + tp.NOISE * np.eye(N), y) ** 2
    noise = np.diag(tp.NOISE * np.sqrt(misfit / misfit.mean() + 0.1))
    own = np.ix_(known, known)
    return (1e7 + kernel[:, known]) @ np.linalg.solve(1e7 + kernel[own] + noise[own], y[known]), kernel, noise


def test_the_process_is_its_equation(case):
    rows, y = case
    process, new, every = tp.TextProcess(rows.take(slice(N)), y, USUAL), rows.take(slice(N, None)), np.arange(N)
    mean, kernel, noise = plain(rows, y, every)
    assert process.predict(new) == pytest.approx(mean[N:], abs=1e-4)
    assert process.weights(new) @ y == pytest.approx(mean[N:], abs=1e-4)
    assert process.weights(new).sum(axis=1) == pytest.approx(1)
    for row in (3, 50):
        assert process.left_out()[row] == pytest.approx(plain(rows, y, every[every != row])[0][row], abs=1e-4)
    early = kernel[50, :25] @ np.linalg.solve((kernel[:N, :N] + noise)[:25, :25], y[:25] - process.level)
    assert process.forward(every // 2)[50] == pytest.approx(process.level + early, abs=1e-4)


def test_the_terms_effects_add_up_to_that_of_the_text(case):
    rows, y = case[0]._replace(meaning=case[0].meaning[:, :0]), case[1]
    process, new = tp.TextProcess(rows.take(slice(N)), y, USUAL), rows.take(slice(N, None))
    change = process.predict(new) - process.predict(new._replace(words=new.words * np.float32(0)))
    assert process.by_term(new).sum(axis=1) == pytest.approx(change, abs=1e-4)


def test_the_strength_follows_the_evidence(case):
    rows, y = case[0].take(slice(N)), case[1]
    noise = np.random.default_rng(1).normal(size=N)
    assert tp.best_strength(rows, y).text
    assert not tp.best_strength(rows, noise + 3 * rows.fields @ np.arange(4)).text
    assert tp.best_strength(rows, noise) == tp.NOTHING


def test_the_ridge_is_scikit_learns(case):
    rows, y = case[0].take(slice(N)), case[1]
    theirs = Ridge(PENALTY).fit(np.c_[rows.words.toarray(), rows.meaning, rows.fields.toarray()], y)
    assert TextRidge(rows, y).slopes == pytest.approx(theirs.coef_, abs=1e-3)
