"""Sentence embeddings from an ONNX model on this machine. Only the model is downloaded; no text is sent anywhere."""

import hashlib
import sqlite3
from contextlib import closing
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl

from effortframe.core.text_process import Singles
from effortframe.errors import DataError, Option
from effortframe.extras import needs_extra
from effortframe.progress import track

TOKENS = 128  # of each text
FILES = ("tokenizer.json", "onnx/model.onnx")


def embedded(model: str, texts: pl.Series) -> Singles:
    """A vector of length 1 for each text. Each is kept on disk under a hash of the model and the text."""
    import pooch

    embedder, path = _embedder(model), Path(pooch.os_cache("effortframe")) / "embeddings.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as cache:
            cache.execute("PRAGMA synchronous = OFF")
            cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            return np.array([embedder.cached(text, cache) for text in track(texts, len(texts), "Embedding texts")])
    except (OSError, sqlite3.Error) as error:
        raise DataError(
            f"The cache of embeddings, {path}, cannot be used ({error}). Delete it, or make its folder writable."
        ) from None


class _Embedder:
    def __init__(self, model: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        words, weights = _files(model)
        self.fingerprint = hashlib.sha256(words.read_bytes() + weights.read_bytes() + bytes([TOKENS])).digest()
        try:
            tokenizer = Tokenizer.from_file(words)
            tokenizer.padding, tokenizer.truncation = None, Truncation(TOKENS)
            self.tokenizer = tokenizer.compile()
            self.session = onnxruntime.InferenceSession(weights, providers=["CPUExecutionProvider"])
            self.vector("a trial")
        except Exception as error:  # ONNX Runtime's errors have no narrower base
            raise DataError(f"{model!r} is not a text encoder that can run: {error}") from None

    def vector(self, text: str) -> Singles:
        """The mean over the tokens. One text at a time needs no padding, and no text depends on its batch."""
        ids = np.array([self.tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = self.session.run(None, {own.name: given[own.name] for own in self.session.get_inputs()})[0]
        mean = states.reshape(-1, states.shape[-1]).mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), np.float32)

    def cached(self, text: str, cache: sqlite3.Connection) -> Singles:
        key = hashlib.sha256(self.fingerprint + text.encode()).digest()
        if found := cache.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchall():
            return np.frombuffer(found[0][0], np.float32)
        vector = self.vector(text)
        cache.execute("INSERT OR IGNORE INTO vectors VALUES (?, ?)", [key, vector.tobytes()])
        return vector


@lru_cache(maxsize=2)
def _embedder(model: str) -> _Embedder:
    with needs_extra("embed", "Embedding text"):
        return _Embedder(model)


def _files(model: str) -> list[Path]:
    advice = f"Put the model's {' and '.join(FILES)} in a folder, and name that folder in "
    if (folder := Path(model).expanduser()).is_dir():
        if absent := [name for name in FILES if not (folder / name).is_file()]:
            raise DataError(f"The folder {model} has no {absent[0]}. {advice}", Option("embed"), ".")
        return [folder / name for name in FILES]
    from huggingface_hub import hf_hub_download

    try:
        return [Path(hf_hub_download(model, name)) for name in FILES]
    except (OSError, ValueError) as error:
        raise DataError(
            f"{model!r} is not a folder, and could not be downloaded from the Hugging Face Hub "
            f"({type(error).__name__}). Check the name and the network. Or: {advice}",
            Option("embed"),
            ".",
        ) from None
