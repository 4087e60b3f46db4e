import os
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import polars as pl
import pooch
import pytest

import effortframe as ef
from effortframe.models import embeddings

NAME = "Xenova/all-MiniLM-L6-v2"
TEXTS = pl.Series(["Repair the car", "Mend the automobile", "Translate the invoice"])


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    return tmp_path / "cache" / "embeddings.sqlite"


@pytest.fixture(scope="module")
def folder():
    """The model, if it has been downloaded. Users may lack it; CI may not."""
    found = [huggingface_hub.try_to_load_from_cache(NAME, name) for name in embeddings.FILES]
    if not all(isinstance(path, str) for path in found):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{NAME} is not downloaded")
    return Path(found[0]).parent


def test_meaning_carries_over_to_words_that_the_history_lacks(folder):
    animals, tools = ["dog", "horse", "rabbit", "cow", "sheep"], ["hammer", "drill", "saw", "chisel", "pliers"]
    texts = [f"{verb} the {thing}" for verb in ("Find", "Move", "Check", "Buy") for thing in animals + tools]
    effort = np.tile(np.repeat([1, 10], 5), 4) * np.random.default_rng(0).lognormal(0, 0.1, 40)
    history, new = (
        pl.DataFrame({"text": texts, "effort": effort}),
        pl.DataFrame({"text": ["Find the goat", "Find the wrench"]}),
    )
    assert history.effort.estimate(new, "text")["estimate"].n_unique() == 1
    goat, wrench = history.effort.estimate(new, "text", ef.Auto(embed=folder))["estimate"]
    assert wrench > 5 * goat


@pytest.mark.usefixtures("folder")
def test_the_cache_is_keyed_by_text_and_holds_none(cache, monkeypatch):
    first = embeddings.embedded(NAME, TEXTS)
    assert first[0] @ first[1] > 0.3 + first[0] @ first[2]
    monkeypatch.delattr(embeddings._Embedder, "vector")
    assert np.array_equal(embeddings.embedded(NAME, TEXTS.reverse()), first[::-1])
    assert b"automobile" not in cache.read_bytes()


def test_a_damaged_cache_is_named(folder, cache):
    cache.parent.mkdir()
    cache.write_text("no database " * 100)
    with pytest.raises(ef.DataError, match=r"embeddings\.sqlite.*Delete it"):
        embeddings.embedded(str(folder), TEXTS)


def test_each_lack_has_its_message(tmp_path, monkeypatch):
    with pytest.raises(ef.DataError, match=r"could not be downloaded.*onnx/model\.onnx in a folder"):
        embeddings.embedded("nobody/nothing", TEXTS)
    with pytest.raises(ef.DataError, match=r"has no tokenizer\.json"):
        embeddings.embedded(str(tmp_path), TEXTS)
    (tmp_path / "onnx").mkdir()
    for name in embeddings.FILES:
        (tmp_path / name).write_text("{}")
    with pytest.raises(ef.DataError, match="not a text encoder"):
        embeddings.embedded(str(tmp_path), TEXTS)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ef.DataError, match=r"pip install 'effortframe\[embed\]'"):
        embeddings.embedded("any", TEXTS)
    with pytest.raises(ef.DataError, match="name or the folder"):
        ef.Auto(embed=True)


def test_embed_with_no_text_is_noted():
    with pytest.warns(ef.DataWarning, match="no feature is free text"):
        pl.DataFrame({"effort": [1, 2, 3]}).effort.fit(model=ef.Auto(embed=NAME))
