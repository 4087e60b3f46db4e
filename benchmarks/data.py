"""The generated tables that are timed. Each has `project_id`, `effort`, `size` and features, and nothing else."""

from collections.abc import Callable

import numpy as np
import polars as pl

import effortframe as ef

NEW = 100  # projects to estimate


def features(frame: pl.DataFrame) -> list[str]:
    return [name for name in frame.columns if name not in ("project_id", "effort")]


def mixed(n: int, seed: int, gaps: float = 0) -> pl.DataFrame:
    """Four numbers and four categories."""
    return ef.datasets.sample(n, seed, gaps=gaps).select("project_id", "effort", *ef.datasets.FEATURES)


def numbers(n: int, seed: int, width: int = 8, gaps: float = 0) -> pl.DataFrame:
    """Correlated numbers, of which size and every third matter."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n, 2)) @ rng.normal(0, 0.6, (2, width)) + rng.normal(0, 0.7, (n, width))
    log_rate = 0.25 * values[:, 1::3].sum(axis=1) + rng.normal(2, 0.4, n)
    size, others = np.exp(5 + values[:, 0] / 2), 10 + values[:, 1:]
    others[rng.random(others.shape) < gaps] = np.nan
    columns = {f"x{index:02}": column for index, column in enumerate(others.T, 1)}
    return pl.DataFrame(
        {"project_id": np.arange(n), "effort": size * np.exp(log_rate), "size": size, **columns}, nan_to_null=True
    )


def ties(n: int, seed: int) -> pl.DataFrame:
    return mixed(n, seed).with_columns(
        pl.col("size").log(2).round().pow(2), pl.col("team_size") // 5, pl.col("team_experience") // 4
    )


def many_levels(n: int, seed: int) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    client = rng.integers(0, 500, n)
    effect = pl.Series(rng.lognormal(0, 0.3, 500)[client])
    return mixed(n, seed).with_columns(pl.col("effort") * effect, industry=pl.Series(client).cast(pl.String))


def sip(n: int, seed: int) -> pl.DataFrame:
    """The one real table, so no longer than 10,266 rows."""
    tasks = ef.datasets.load("sip")
    return tasks.select("project_id", "effort", *tasks.features).sample(n, shuffle=True, seed=seed)


TABLES: dict[str, Callable[[int, int], pl.DataFrame]] = {
    "mixed": mixed,
    "mixed, 12% gaps": lambda n, seed: mixed(n, seed, 0.12),
    "mixed, 40% gaps": lambda n, seed: mixed(n, seed, 0.4),
    "4 numbers": lambda n, seed: numbers(n, seed, 4),
    "8 numbers": numbers,
    "8 numbers, 10% gaps": lambda n, seed: numbers(n, seed, 8, 0.1),
    "8 numbers, 40% gaps": lambda n, seed: numbers(n, seed, 8, 0.4),
    "30 numbers": lambda n, seed: numbers(n, seed, 30),
    "many ties": ties,
    "500 levels": many_levels,
    "SiP": sip,
}
