import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from effortframe.core.words import RARITY, Bag, Vocabulary, topics

TEXTS = pl.Series(["Migrate the tables", "migration of THE the logs", "logs, tables", "", "zebra"])


def test_a_vector_by_hand():
    vocabulary, vectors = Vocabulary.learn(TEXTS)
    assert vocabulary.terms.to_list() == ["logs", "logs-", "migr-", "tabl-", "tables", "the", "the-"]
    assert vocabulary.weights == pytest.approx((1 + np.log(5 / 2)) ** RARITY)
    second = np.array([1, 1, 1, 0, 0, 1 + np.log(2), 1 + np.log(2)])
    assert vectors.toarray()[1] == pytest.approx(second / np.linalg.norm(second))
    assert not vectors.toarray()[3:].any()
    assert vocabulary(TEXTS).toarray() == pytest.approx(vectors.toarray())


def test_words_are_counted_as_scikit_learn_counts_them():
    texts = ["Größe ändern: größe!", "жизнь  для\nЖизнь", "a.b(c)\tनमस्ते", " "]
    counter = CountVectorizer(token_pattern=r"[\w\u0900-\u097f]+|[^\w\s]").fit(texts)
    bag = Bag.of(pl.Series(texts))
    assert bag.words.to_list() == counter.get_feature_names_out().tolist()
    assert np.array_equal(bag.counts.toarray(), counter.transform(texts).toarray())


@pytest.mark.parametrize(
    "frame",
    ["\tat org.a.B.run(B.java:{})", "   at App.Main() in C:\\a.cs:line {}", '  File "a.py", line {}, in run'],
)
def test_a_stack_trace_is_one_word(frame):
    trace = "\r\n".join(frame.format(line) for line in range(30))
    bag = Bag.of(pl.Series([f"Crash\r\n{trace}\r\nat night"]))
    assert (bag.words.to_list(), bag.counts.sum()) == (["at", "crash", "night", "stacktrace"], 4)


def test_topics_are_the_leading_singular_vectors():
    vectors = Vocabulary.learn(TEXTS)[1]
    assert np.abs(topics(vectors, 2).T @ np.linalg.svd(vectors.toarray())[2][:2].T) == pytest.approx(
        np.eye(2), abs=1e-5
    )
