"""Ridge regression on words and fields, for the rows that are too many for `text_process`. Its cost is linear."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from effortframe.core.arrays import Floats
from effortframe.core.text_process import Rows
from effortframe.core.words import Sparse

PENALTY = 3.0
STEPS = 30


class TextRidge:
    def __init__(self, rows: Rows, y: Floats) -> None:
        parts = (rows.words, rows.meaning, rows.fields)
        self._edges = np.cumsum([part.shape[1] for part in parts])[:-1]

        def transposed(values: Floats) -> Floats:
            return np.concatenate([(values - values.mean()).astype(np.float32) @ part for part in parts], dtype=float)

        def normal(slopes: Floats) -> Floats:
            return transposed(self._effects(rows, slopes).sum(axis=1)) + PENALTY * slopes

        diagonal = np.concatenate([np.ones(len(y), np.float32) @ part**2 for part in parts]) + PENALTY
        shape = (len(diagonal), len(diagonal))
        jacobi = LinearOperator(shape, lambda residual: residual / diagonal, dtype=float)
        equations = LinearOperator(shape, normal, dtype=float)
        self.slopes: Floats = cg(equations, transposed(y), rtol=1e-4, maxiter=STEPS, M=jacobi)[0]

    def __call__(self, rows: Rows) -> Floats:
        """Two columns, each up to a constant: what the text adds, and what the fields add."""
        return self._effects(rows, self.slopes)

    def _effects(self, rows: Rows, slopes: Floats) -> Floats:
        words, meaning, fields = np.split(slopes.astype(np.float32), self._edges)
        return np.column_stack([rows.words @ words + rows.meaning @ meaning, rows.fields @ fields]).astype(float)

    def by_term(self, rows: Rows) -> Sparse:
        return Sparse(rows.words * self.slopes[: self._edges[0]])
