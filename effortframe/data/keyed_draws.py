"""Random numbers tied to project ids, so that a draw does not depend on which other projects are present."""

import zlib

import numpy as np
import polars as pl
from numpy.typing import NDArray

from effortframe.core.arrays import Floats
from effortframe.data.projects import Projects

Keys = NDArray[np.uint64]


def keys(projects: Projects) -> Keys:
    """One key per project: the same for the id 7 and the id "7"."""
    ids = projects.ids
    whole = ids if ids.dtype.is_integer() else ids.cast(pl.String)
    whole = whole.cast(pl.Int64, strict=False)
    found = whole.fill_null(0).to_numpy().astype(np.uint64)
    if whole.has_nulls():
        found[whole.is_null().to_numpy()] = [zlib.crc32(str(text).encode()) for text in ids.filter(whole.is_null())]
    return found


def uniform(keys: Keys, *stream: int) -> Floats:
    """A draw from [0, 1) for each key, by SplitMix64. Each `stream`, such as (seed, column), is independent."""
    salt = 0
    for part in stream:
        salt = (salt + int(part) + 1) * 0xD1342543DE82EF95 % 2**64
        salt ^= salt >> 31
    mixed = keys * np.uint64(0x9E3779B97F4A7C15) + np.uint64(salt)
    mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray((mixed >> np.uint64(11)) / 2.0**53)
