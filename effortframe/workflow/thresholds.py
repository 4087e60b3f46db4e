"""Limits on accuracy and data quality, for a run that nobody watches."""

from collections.abc import Iterable, Mapping

from effortframe.display import amount
from effortframe.errors import unknown

MEASURES = {
    "pred25": "the share of estimates of past work that came within 25%",
    "mdmre": "the typical miss on past work, as a share of the actual",
    "mmre": "the mean miss on past work, as a share of the actual",
    "mae": "the mean miss on past work",
    "sa": "the share of the error of guessing at random that the method avoids",
    "bias": "the tendency to estimate past work too high or too low",
    "coverage": "the share of ranges for past work that held the actual",
    "projects": "the number of past projects learnt from",
    "missing": "the share of the facts about past projects that are missing",
    "outliers": "the share of past projects that stand out from the rest",
    "passing": "the share of past projects that pass the quality rules",
}


def check_measures(names: Iterable[str]) -> None:
    for name in names:
        if name not in MEASURES:
            raise unknown("threshold", name, MEASURES)


def breaches(
    measured: Mapping[str, float | None], at_least: Mapping[str, float], at_most: Mapping[str, float]
) -> list[str]:
    """A sentence for each limit that is not met. What could not be measured does not meet its limit.

    >>> breaches({"projects": 12, "mae": 3}, at_least={"projects": 30}, at_most={"mae": 3})
    ['The number of past projects learnt from (projects) is 12, and should be at least 30.']
    """
    found = []
    for limits, sign, bound in ((at_least, 1, "at least"), (at_most, -1, "at most")):
        for name, limit in limits.items():
            if (value := measured.get(name)) is None or sign * value < sign * limit:
                # A near miss needs more digits, or it would read as the limit itself.
                digits = 4 if value is None or abs(value - limit) > abs(limit) / 1000 else 12
                state = "could not be measured" if value is None else f"is {amount(value, digits)}"
                what = MEASURES[name][0].upper() + MEASURES[name][1:]
                found.append(f"{what} ({name}) {state}, and should be {bound} {amount(limit, 6)}.")
    return found
