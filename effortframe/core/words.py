"""Texts as TF-IDF vectors, with no stop list, stemmer or other knowledge of a language."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from scipy import sparse

from effortframe.core.arrays import Floats
from effortframe.core.scripts import UNSPACED

Sparse = sparse.csr_array

STEM = 4  # letters, which "migrate" and "migration" have in common
RARITY = 0.6  # the power of the inverse document frequency: common words such as "add" and "fix" say much about effort

_WORD = rf"[{UNSPACED}]{{1,40}}|[\w--[{UNSPACED}]]+|[^\w\s]"
_FRAMES = r'(?m)(?:^[ \t]*(?:at [\w$.<>/]+ ?\(|File ".*", line \d).*\n?)+'  # of Java, .NET, JavaScript and Python


class Bag(NamedTuple):
    """How often each text has each word. A mark of punctuation is a word, since markup and code are evidence too."""

    words: pl.Series
    counts: Sparse

    @classmethod
    def of(cls, texts: pl.Series) -> Self:
        """A run of stack frames is one word, so that a long trace does not drown the sentence before it.

        >>> Bag.of(pl.Series(["Fix {code}\\n  at a.B.c(B.java:7)\\n  at a.B.d(B.java:9)"])).words.to_list()
        ['code', 'fix', 'stacktrace', '{', '}']
        """
        # Splitting at spaces is far quicker than a regular expression, which then sees each distinct piece once.
        split = texts.str.replace_all(_FRAMES, "stacktrace\n").str.split(" ")
        pieces = split.explode().drop_nulls().unique()
        lists = pieces.str.normalize("NFKC").str.to_lowercase().str.extract_all(_WORD)
        words = lists.explode().drop_nulls().unique().sort()
        return cls(words, tally(split, pieces) @ tally(lists, words))


def tally(lists: pl.Series, items: pl.Series) -> Sparse:
    """How often each list holds each of some distinct strings."""
    column = lists.explode().drop_nulls().cast(pl.Enum(items), strict=False).to_physical()
    row = np.repeat(np.arange(len(lists), dtype=np.int32), lists.list.len().fill_null(0).to_numpy())
    row = row[column.is_not_null().to_numpy()]
    cells = (row, column.drop_nulls().cast(pl.Int32).to_numpy())
    return Sparse((np.ones(len(row), np.float32), cells), shape=(len(lists), len(items)))


def terms_of(words: pl.Series) -> pl.Series:
    """Each word and its stem; in a script without spaces, each character and each pair.

    >>> terms_of(pl.Series(["migrate", "登录页"])).to_list()
    [['migrate', 'migr-'], ['登', '录', '页', '登录', '录页', '页']]
    """
    word = pl.col("word")
    table = words.alias("word").to_frame().with_row_index()
    unspaced = word.str.contains(f"^[{UNSPACED}]")
    spaced = table.filter(~unspaced).select("index", terms=pl.concat_list(word, word.str.head(STEM) + "-"))
    runs = table.filter(unspaced).with_columns(at=pl.int_ranges(word.str.len_chars())).explode("at")
    pieces = [word.str.slice(pl.col("at"), length).alias(str(length)) for length in (1, 2)]
    runs = runs.select("index", *pieces).group_by("index").agg("1", "2")
    return pl.concat([spaced, runs.select("index", terms=pl.concat_list("1", "2"))]).sort("index")["terms"]


@dataclass(frozen=True)
class Vocabulary:
    """The terms that at least two texts of a history have, and the weight of each."""

    terms: pl.Series
    weights: Floats

    @classmethod
    def learn(cls, texts: pl.Series) -> tuple[Self, Sparse]:
        """The vocabulary, and the vectors of these texts."""
        bag = Bag.of(texts)
        lists = terms_of(bag.words)
        terms = lists.explode().drop_nulls().unique().sort()
        counts = bag.counts @ tally(lists, terms)
        frequency = np.bincount(counts.indices, minlength=len(terms))
        shared = np.flatnonzero(frequency > 1)
        learnt = cls(terms.gather(shared), (1 + np.log(len(texts) / frequency[shared])) ** RARITY)
        return learnt, learnt._vectors(counts[:, shared])

    def __call__(self, texts: pl.Series) -> Sparse:
        """Vectors of length 1, or 0 for a text with no known term."""
        bag = Bag.of(texts)
        return self._vectors(bag.counts @ tally(terms_of(bag.words), self.terms))

    def by_word(self, text: Bag, whole: Bag, amounts: Sparse) -> Sparse:
        """Shares out an amount for each text and term among the words of `text`, which is a part of `whole`."""
        share = whole.counts @ tally(terms_of(whole.words), self.terms)
        share.data = 1 / share.data
        return Sparse(text.counts * ((amounts * share) @ tally(terms_of(text.words), self.terms).T))

    def _vectors(self, counts: Sparse) -> Sparse:
        counts.data = (1 + np.log(counts.data)) * self.weights.astype(np.float32)[counts.indices]
        return unit_rows(counts)


def topics(vectors: Sparse, count: int) -> Floats:
    """Up to `count` leading right singular vectors, by subspace iteration from a fixed start."""
    directions = np.random.default_rng(0).normal(size=(vectors.shape[1], count + 8))
    for _ in range(5):
        directions = np.linalg.qr(vectors.T @ (vectors @ directions))[0]
    _, strength, turn = np.linalg.svd(vectors @ directions, full_matrices=False)
    return np.asarray(directions @ turn[strength > 1e-4][:count].T)


def unit_rows(matrix: Sparse) -> Sparse:
    """In place."""
    matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
    return matrix
