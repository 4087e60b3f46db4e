"""Other organisations' projects, and what they teach about one more organisation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats, Ints, skewness, z_scale
from effortframe.core.design import Design
from effortframe.core.multilevel import Population, population
from effortframe.data.encoding import encode_like
from effortframe.data.features import Category
from effortframe.data.features.category import coded
from effortframe.data.leaks import refuse_leaks
from effortframe.data.names import as_text, find
from effortframe.data.outcome import Outcome
from effortframe.data.projects import Origin, Projects
from effortframe.errors import DataError, Option, counted, warn

# Before the data speak, in log effort: a guess at a coefficient, its sd between organisations, and the guess's own sd.
# Size is measured with error, so effort rises a little more slowly than it: an exponent of 0.9.
LEVEL, EXPONENT, NUMBER, CATEGORY = (0, 0.7, 100.0), (-0.1, 0.2, 0.05), (0, 0.1, 0.15), (0, 0.15, 0.25)
STRONG_FEATURES = 4  # more features than this share that much influence
MOST_LEVELS, MOST_SOURCES = 40, 2_000
USUAL_SIZE_WEIGHT = 3  # projects, after which an organisation's usual size is half its own
STRAY = 4  # times, between one source's rates and all the rest


class Terms:
    """Columns for the numbers and the commonest levels. It goes by names, so it reads any encoding of a project."""

    def __init__(self, projects: Projects) -> None:
        read = np.array([own.kind in ("number", "category") for own in projects.features], bool)
        self.unread, read = projects.select(~read).names, read & ~projects.is_size
        self._of = projects = projects.select(read & ~projects.gaps.all(axis=0))
        most = max(MOST_LEVELS // max(projects.is_category.sum(), 1), 2)
        self._design = Design.learn(projects.values, projects.is_category, most=most)
        seen = [column[~np.isnan(column)] for column in projects.values.T]
        self._logged = ~projects.is_category & np.array(
            [0 <= own.min() < own.max() and skewness(own) > 1 for own in seen], bool
        )
        self._centre, factor = z_scale(self._raw(projects))
        self._factor = np.where(self._design.is_dummy, 1, factor)
        crowding = np.sqrt(max(len(projects.features) / STRONG_FEATURES, 1))
        self.priors = np.where(self._design.is_dummy[:, None], CATEGORY, NUMBER) / crowding

    def __call__(self, projects: Projects) -> Floats:
        """A gap is the mean."""
        return np.asarray(np.nan_to_num(((self._raw(projects) - self._centre) * self._factor).clip(-3, 3)))

    def _raw(self, projects: Projects) -> Floats:
        values = np.full((len(projects), len(self._of.features)), np.nan)
        for at, known in enumerate(self._of.features):
            if known.name in projects.names:
                feature, cells = (
                    projects.features[column := projects.names.index(known.name)],
                    projects.values[:, column],
                )
                if isinstance(known, Category):
                    cells = coded(feature.decoded(cells), known.levels)[1]
                    cells[cells >= len(known.levels)] = np.nan
                values[:, at] = np.log1p(np.maximum(cells, 0)) if self._logged[at] else cells
        return self._design(values)


class Lesson(NamedTuple):
    population: Population
    usual_size: float  # the mean over sources of their mean log size
    projects: int


class Others:
    """`history` is the user's own, with any levels that only the others have."""

    def __init__(self, frame: pl.DataFrame, history: Projects, known: Sequence[str] = ()) -> None:
        try:
            projects, sources = _encoded(frame, history)
            refuse_leaks(projects, known)
        except DataError as error:
            raise DataError("In ", Option("others"), ": ", error.without("invalid")) from None
        self.history = replace(history, features=projects.features)
        self.projects, self._sources = projects.take(kept := _usable(projects, history)), sources.filter(kept)
        self.has_sizes = not np.isnan(self.projects.size).all()
        if not self.has_sizes and not np.isnan(history.size).all():
            raise DataError(
                "The history has sizes, and ", Option("others"), " has none. Give both a column 'size'.", column="size"
            )
        self.terms = Terms(self.pooled(self.history, sized=False))
        self._lessons: dict[bool, Lesson] = {}
        self.lesson(self.has_sizes)

    def lesson(self, sized: bool) -> Lesson:
        if sized not in self._lessons:
            self._lessons[sized] = self._learn(sized)
        return self._lessons[sized]

    def design(self, projects: Projects, usual_size: Floats | float | None) -> Floats:
        """Size enters against the organisation's usual one, since the exponent is only learnt within each."""
        size = [] if usual_size is None else [np.log(projects.size) - usual_size]
        return np.column_stack([np.ones(len(projects)), *size, self.terms(projects)])

    def pooled(self, own: Projects, sized: bool) -> Projects:
        """The user's projects and then the others', which have no ids and no dates."""
        theirs = self._rows(sized)
        theirs = theirs.select(np.isin(theirs.names, own.names))
        ids, undated = own.origin.ids, np.full(len(theirs), np.nan)
        added = Outcome.of(theirs.effort)
        parts = {
            name: np.r_[getattr(own.outcome, name), getattr(added, name)]
            for name in ("value", "floor", "unfinished", "imputed")
        }
        return Projects(
            own.features,
            np.asfortranarray(np.vstack([own.values, theirs.values])),
            replace(own.outcome, group=np.arange(len(own) + len(theirs)), **parts),
            np.r_[own.size, theirs.size],
            np.r_[own.start, undated],
            np.r_[own.finish, undated],
            np.r_[own.rows, own.origin.height + np.arange(len(theirs))],
            Origin(own.origin.height + len(theirs), None if ids is None else ids.extend_constant(None, len(theirs))),
        )

    def _kept(self, sized: bool) -> Bools:
        return np.asarray(~np.isnan(self.projects.size) | (not sized))

    def _rows(self, sized: bool) -> Projects:
        projects = self.projects.take(self._kept(sized))
        return projects if sized else replace(projects, size=np.full(len(projects), np.nan))

    def _learn(self, sized: bool) -> Lesson:
        projects, (names, codes) = self._rows(sized), coded(self._sources.filter(self._kept(sized)))
        source: Ints = np.nan_to_num(codes, nan=len(names)).astype(np.intp)
        if len(count := np.bincount(source)) > MOST_SOURCES:
            raise DataError(
                Option("others"),
                f" has {len(count):,} sources, past the limit of {MOST_SOURCES:,}. The column 'source' should name "
                "organisations or teams.",
                column="source",
            )
        sizes = np.bincount(source, offset := projects.outcome.offset(projects.size)) / count
        x = self.design(projects, sizes[source] if sized else None)
        priors = np.vstack([LEVEL, *[EXPONENT] * sized, self.terms.priors])
        learnt = population(x, np.log(projects.effort) - offset, source, *priors.T)
        if sized and len(count) > 2:
            order = np.argsort(levels := learnt.sources[:, 0])
            for end, beside in (order[:2], order[:-3:-1]):
                if (times := np.exp(abs(levels[end] - levels[beside]))) > STRAY and end < len(names):
                    warn(
                        f"The effort per unit of size of the source {names[end]!r} is {times:,.0f} times beyond that "
                        "of any other. Check that its effort and size are in the same units as theirs.",
                        column="source",
                    )
        return Lesson(learnt, float(sizes.mean()), len(projects))


def _encoded(frame: pl.DataFrame, history: Projects) -> tuple[Projects, pl.Series]:
    """A feature that the others lack, or that is not a plain one, is all gaps. Their ids and dates play no part."""
    named = find(frame.columns, "source")
    sources = as_text(frame[named]) if named else pl.repeat("", frame.height, eager=True)
    blank = [
        pl.lit(None, pl.List(pl.String) if own.kind == "labels" else pl.String).alias(found or own.name)
        for own in history.features
        if not (found := find(frame.columns, own.name)) or not own.plain
    ]
    frame = without_ids(frame).with_columns(blank)
    return encode_like(frame, history, "projects", require=["effort"]), sources


def without_ids(frame: pl.DataFrame) -> pl.DataFrame:
    """Two organisations may well both count from 1."""
    return frame.drop(find(frame.columns, "project_id") or [])


def _usable(others: Projects, history: Projects) -> Bools:
    """Finished, and not the user's own: those would count twice, and reach a backtest's held-out projects."""
    pairs, own = (part.size + 1j * part.effort for part in (others, history))
    _, which, count = np.unique(pairs, return_inverse=True, return_counts=True)
    same = np.isin(pairs, own[~np.isnan(own)])
    # Among small whole numbers, some pairs agree by chance.
    if not same.any() or 2 * (same & (count[which] == 1)).sum() < min(history.measured.sum(), len(others)):
        same[:] = False
    else:
        warn(f"Left out {counted(int(same.sum()), 'project')} of ", Option("others"), " that the history has too.")
    if not (kept := others.measured & ~same).any():
        raise DataError(Option("others"), " has no finished project with an effort to learn from, beside your own.")
    return np.asarray(kept)
