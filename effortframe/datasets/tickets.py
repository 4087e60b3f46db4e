"""A generated issue tracker, as `prepare(preset="jira")` would give it. No ticket or person in it is real."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats, Ints
from effortframe.registry import check_count

TICKET_FEATURES = ["summary", "description", "issue_type", "priority", "assignee", "components", "labels"]

# Each phrase or level, and its effect on log effort.
_ACTIONS = {
    "Bug": {"Typo in": -1.1, "Wrong label on": -0.8, "Crash in": 0, "Timeout in": 0.3, "Race condition in": 0.8},
    "Task": {"Rename": -0.7, "Document": -0.4, "Add tests for": 0, "Upgrade": 0.3, "Migrate": 1.0},
    "Story": {"Add a filter to": -0.1, "Translate": 0.1, "Speed up": 0.5, "Redesign": 0.9, "Rewrite": 1.3},
}
_THINGS = {  # and the component of each
    "the login form": (-0.2, "web"),
    "the settings page": (-0.4, "web"),
    "the dashboard": (0.1, "web"),
    "the search endpoint": (0.2, "api"),
    "the webhook sender": (0.1, "api"),
    "the CSV export": (-0.2, "api"),
    "the invoice run": (0.5, "billing"),
    "the tax rules": (0.4, "billing"),
    "the receipt email": (-0.4, "billing"),
    "the offline sync": (0.7, "mobile"),
    "the onboarding screens": (-0.1, "mobile"),
    "the audit log": (0.0, "database"),
}
_SCOPES = {
    "It should be a one-line change.": -0.6,
    "There is a similar change to copy from.": -0.3,
    "The steps are in the linked thread.": 0,
    "See the attached screenshot.": -0.1,
    "It needs a schema change and a backfill.": 0.6,
    "Several services are affected, and old clients must keep working.": 0.7,
    "{code}java.lang.IllegalStateException at Worker.run(Worker.java:88){code}": 0.2,
}
_ASIDES = ["Raised by support.", "Came up in the demo.", "Two customers have asked.", "Agreed at planning.", ""]
_WHERE = ["", " for admins", " for trial accounts", " in Europe", " on staging", " for large teams", " for partners"]
_LABELS = {"security": 0.4, "quick-win": -0.5, "customer": 0.0, "tech-debt": 0.2}
_PEOPLE = ["Ada", "Bo", "Chidi", "Dana", "Emre", "Fumi", "Gus", "Hana"]
_POINTS = np.array([1, 2, 3, 5, 8, 13])
_FIRST_DAY, _DAYS = datetime(2023, 1, 2), 730


def tracker(n: int = 1000, seed: int = 0) -> pl.DataFrame:
    """`n` generated tickets from two years, ready to use: effort in hours, dates, `finished` and `TICKET_FEATURES`.

    The words, the labels and the assignee all bear on the effort. About half have `story_points`, and a third an
    `original_estimate`. About a tenth are open: those under way have the effort so far, and the rest none.

    >>> tracker(200).filter("finished")["effort"].null_count()
    0
    """
    check_count("n", n, least=0)
    check_count("seed", seed, least=0)
    rng = np.random.default_rng(seed)

    def pick(options: Sequence[object]) -> Ints:
        return rng.integers(len(options), size=n)

    def words(options: Sequence[str], chosen: Ints) -> pl.Series:
        return pl.Series(options).gather(chosen)

    def some(values: Floats | Ints, share: float) -> pl.Series:
        return pl.Series(np.where(rng.random(n) < share, values, np.nan), nan_to_null=True)

    actions = [(kind, action, effect) for kind, own in _ACTIONS.items() for action, effect in own.items()]
    kinds, verbs, action_effects = zip(*actions, strict=True)
    thing_effects, components = zip(*_THINGS.values(), strict=True)
    people = [f"{name} {team}" if team > 1 else name for team in range(1, n // 2000 + 2) for name in _PEOPLE]
    action, thing, scope, person = pick(verbs), pick(components), pick(list(_SCOPES)), pick(people)
    labelled = rng.random((n, len(_LABELS))) < 0.15
    day = np.sort(rng.uniform(0, _DAYS, n))
    epic = (np.arange(n) + rng.integers(0, 75, n)) // 25
    visible = (
        1.5
        + np.take(action_effects, action)
        + np.take(thing_effects, thing)
        + np.take(list(_SCOPES.values()), scope)
        + labelled @ list(_LABELS.values())
        + rng.normal(0, 0.35, n)  # what the team knows and does not write down
    )
    shared = rng.normal(0, 0.2, len(people))[person] + rng.normal(0, 0.15, n // 25 + 4)[epic]
    hours = np.exp(visible + shared + rng.normal(0, 0.45, n))
    begun = day + rng.gamma(1.5, 45, n)
    ended = begun + hours / 4
    progress = ((_DAYS - begun) / (ended - begun)).clip(0, 1)
    # Work is often put down half done.
    progress = np.where((ended > _DAYS) & (progress == 0) & (rng.random(n) < 0.2), rng.uniform(0.1, 0.9, n), progress)
    points = _POINTS[np.abs((visible + rng.normal(0, 0.3, n))[:, None] - np.log(2 * _POINTS)).argmin(axis=1)]

    def moment(days: Floats) -> pl.Expr:
        return pl.lit(_FIRST_DAY) + pl.duration(minutes=pl.lit(pl.Series((days * 1440).astype(int))))

    def listed(*parts: pl.Expr | pl.Series) -> pl.Expr:
        return pl.concat_list(parts).list.drop_nulls()

    component, finished = words(components, thing), pl.Series(ended <= _DAYS)
    return pl.select(
        project_id="APP-" + pl.int_range(1, n + 1, eager=True).cast(pl.String),
        summary=words(verbs, action) + " " + words(list(_THINGS), thing) + words(_WHERE, pick(_WHERE)),
        description=(words(list(_SCOPES), scope) + " " + words(_ASIDES, pick(_ASIDES))).str.strip_chars(),
        issue_type=words(kinds, action),
        priority=words(["Low", "Medium", "Medium", "High"], pick(range(4))),
        assignee=words(people, person),
        project=pl.repeat("APP", n, eager=True),
        components=listed(
            component, pl.when(pl.Series(scope == 4) & (component != "database")).then(pl.lit("database"))
        ),
        labels=listed(
            *(pl.when(pl.Series(has)).then(pl.lit(name)) for name, has in zip(_LABELS, labelled.T, strict=True))
        ),
        sprints=listed(pl.when(finished).then("Sprint " + pl.Series((ended // 14 + 1).astype(int)).cast(pl.String))),
        epic="EPIC-" + pl.Series(epic + 1).cast(pl.String),
        start_date=moment(day),
        finish_date=pl.when(finished).then(moment(ended)),
        original_estimate=some(np.ceil(2 * np.exp(visible - 0.2 + rng.normal(0, 0.3, n))) / 2, 0.35),
        story_points=some(points, 0.55),
        effort=pl.when(pl.Series(progress > 0)).then(pl.Series(np.ceil(4 * hours * progress) / 4)),
        finished=finished,
    )
