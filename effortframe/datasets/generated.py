"""A generated history that resembles an ISBSG export. No project in it is real."""

from datetime import date

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats, Ints
from effortframe.registry import check_between, check_count

FEATURES = [
    "size",
    "development_type",
    "language",
    "platform",
    "industry",
    "team_size",
    "team_experience",
    "complexity",
]

# Each level's share of the projects, and its effect on log effort.
_CATEGORIES = {
    "development_type": {"New Development": (0.42, 0.0), "Enhancement": (0.52, 0.2), "Re-development": (0.06, -0.1)},
    "language": {
        "Java": (0.3, 0.1),
        "C#": (0.22, 0.0),
        "COBOL": (0.15, 0.45),
        "Python": (0.15, -0.3),
        "ABAP": (0.1, 0.2),
        "PowerBuilder": (0.08, -0.45),
    },
    "platform": {"PC": (0.25, -0.1), "MR": (0.15, 0.0), "MF": (0.2, 0.15), "Multi": (0.4, 0.05)},
    "industry": {
        "Banking": (0.3, 0.2),
        "Insurance": (0.25, 0.1),
        "Government": (0.15, 0.05),
        "Manufacturing": (0.15, -0.15),
        "Retail": (0.15, -0.2),
    },
}
# How gappy each column is, relative to `gaps`.
_GAPPY = {
    "language": 0.6,
    "platform": 1.0,
    "industry": 0.5,
    "team_size": 1.6,
    "team_experience": 1.3,
    "complexity": 1.0,
}


def sample(n: int = 200, seed: int = 0, *, gaps: float = 0.12, outliers: float = 0.03) -> pl.DataFrame:
    """`n` generated projects, ready to use: effort in hours, size in function points, dates, and `FEATURES`.

    `gaps` is about the share of cells missing in the optional features, more so in small projects. `outliers` is the
    share of projects whose effort is off by a factor of 4 to 10.

    >>> sample(50).shape
    (50, 17)
    """
    check_count("n", n, least=0)
    check_count("seed", seed, least=0)
    check_between("gaps", gaps, -1e-9, 0.6)
    check_between("outliers", outliers, -1e-9, 1)
    rng = np.random.default_rng(seed)

    def pick(shares: list[float]) -> Ints:
        return np.asarray(rng.choice(len(shares), n, p=shares))

    def noise(sd: float) -> Floats:
        return rng.normal(0, sd, n)

    level = {name: pick([share for share, _ in levels.values()]) for name, levels in _CATEGORIES.items()}
    level["platform"][(level["language"] == 2) & (rng.random(n) < 0.8)] = 2  # COBOL runs on mainframes
    size = np.exp(5.7 - 0.7 * (level["development_type"] == 1) + noise(0.9)).round().clip(10)
    scale = np.log(size / 250)
    team = np.exp(1.6 + 0.4 * scale + noise(0.4)).round().clip(1)
    experience, complexity = rng.gamma(4, 1.2, n).round(1), (3 + 0.35 * scale + noise(0.9)).round().clip(1, 5)
    log_rate = (
        2.2
        - 0.2 * scale
        + 0.3 * np.log(team / 5)
        - 0.25 * np.log((experience + 1) / 5)
        + 0.12 * (complexity - 3)
        + noise(0.33)
    )
    for name, levels in _CATEGORIES.items():
        log_rate += np.array([effect for _, effect in levels.values()])[level[name]]
    hours = size * np.exp(log_rate)
    slip = np.where(rng.random(n) < outliers, rng.uniform(4, 10, n) ** rng.choice([1.0, 1.0, -1.0], n), 1)
    effort = (hours * slip).round().clip(1)
    start = (date(2016, 1, 1) - date(1970, 1, 1)).days + np.sort(rng.integers(0, 3300, n))
    finish = start + (14 * hours**0.33 * np.exp(noise(0.25))).clip(10, 700).astype(int)
    frame = pl.DataFrame(
        {
            "project_id": np.arange(1, n + 1),
            "effort": effort.astype(int),
            "size": size.astype(int),
            "start_date": pl.Series(start).cast(pl.Date),
            "finish_date": pl.Series(finish).cast(pl.Date),
            **{name: pl.Series(list(levels)).gather(level[name]) for name, levels in _CATEGORIES.items()},
            "team_size": team.astype(int),
            "team_experience": experience,
            "complexity": complexity.astype(int),
            "manager_estimate": (hours * np.exp(-0.2 + noise(0.45))).round(-1).clip(10).astype(int),
            "data_quality": pl.Series(list("ABCD")).gather(pick([0.35, 0.55, 0.06, 0.04])),
            "count_approach": pl.Series(["IFPUG 4+", "NESMA", "COSMIC"]).gather(pick([0.88, 0.08, 0.04])),
            "resource_level": 1 + pick([0.88, 0.07, 0.02, 0.03]),
            "normalised_effort": (effort * np.where(rng.random(n) < 0.1, 1.15, 1)).round().astype(int),
        }
    )
    odds = gaps * (1 - 0.3 * np.tanh(scale))
    return frame.with_columns(
        frame[name].set(pl.Series(rng.random(n) < weight * odds), None) for name, weight in _GAPPY.items()
    )
