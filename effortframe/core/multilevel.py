"""A multilevel regression: each source has its own coefficients and its own noise, drawn from a common population.

    y = x'b + s e,    b ~ normal(mean, diag(between)),    log s ~ normal,    e ~ Student's t

`population` learns the population from the sources (restricted maximum likelihood under weak priors). `Posterior` then
updates it with the rows of one more source. Column 0 of every design is the constant. See Gelman and Hill 2007, ch. 13.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from effortframe.core.arrays import Bools, Floats, Ints, members

FREEDOM = 4  # of the noise, and of its log between sources
PRIOR_SOURCES = 3  # how many sources a guess at their differences counts for
USUAL_NOISE, NOISE_BETWEEN = 0.5, 0.4  # before the data speak: the scale of the noise, and the sd of its log
ROUNDS = 8
_GRID = np.linspace(-5, 5, 25)


class Population(NamedTuple):
    """What is expected of one more source."""

    mean: Floats
    covariance: Floats  # of its coefficients: how sources differ, plus the doubt about their mean
    between: Floats  # the sd of each coefficient between sources
    noise: float
    noise_between: float
    sources: Floats  # each known source's coefficients


def population(x: Floats, y: Floats, source: Ints, guess: Floats, between: Floats, around: Floats) -> Population:
    """Before the data speak, a coefficient has the sd `between` sources, and its mean the sd `around` a `guess`."""
    rows, count = members(source), np.bincount(source)
    variance, noise, weight = between**2, np.full(len(count), USUAL_NOISE**2), np.ones(len(y))
    both, usual, scatter = np.column_stack([x, y]), np.log(USUAL_NOISE), NOISE_BETWEEN**2
    for _ in range(ROUNDS):
        sums = np.array([(both[own].T * weight[own]) @ both[own] for own in rows]) / noise[:, None, None]
        gram, moment = sums[:, :-1, :-1], sums[:, :-1, -1]
        doubt = np.linalg.inv(gram + np.diag(1 / variance))
        precision = (doubt @ gram) / variance[:, None]  # what each source says of the mean
        of_mean = np.linalg.inv(precision.sum(axis=0) + np.diag(around**-2))
        mean = of_mean @ (np.matvec(doubt, moment).sum(axis=0) / variance + guess / around**2)
        apart = np.matvec(doubt, moment - gram @ mean)
        # MacKay's update: squared distances over the number of them that the data determine.
        determined = variance * np.diagonal(precision - precision @ of_mean @ precision, axis1=1, axis2=2).sum(axis=0)
        variance = ((apart**2).sum(axis=0) + PRIOR_SOURCES * between**2) / (determined + PRIOR_SOURCES)
        squares = (y - np.vecdot(x, (mean + apart)[source])) ** 2
        freedom = np.maximum(count - np.einsum("sij,sji->s", doubt, gram), 1e-3)
        squares *= (count / freedom)[source]
        weight = (FREEDOM + 1) / (FREEDOM + squares / noise[source])
        noise, usual, scatter = _noises(np.bincount(source, weight * squares) / count, freedom, usual, scatter)
    # Too narrow a range costs more than too wide a one, so a new source starts from the mean variance, not the median.
    expected, unsure = float(np.exp(usual + scatter)), float(np.sqrt(scatter * (1 + 1 / len(count))))
    return Population(mean, np.diag(variance) + of_mean, np.sqrt(variance), expected, unsure, mean + apart)


def _noises(seen: Floats, freedom: Floats, usual: float, scatter: float) -> tuple[Floats, float, float]:
    """Each source's noise variance, shrunk to the others'; and the mean and variance of the log of its root."""
    worth = 1 / (2 * scatter)  # in degrees of freedom
    noise = (freedom * seen + worth * np.exp(2 * usual)) / (freedom + worth) + 1e-6
    logs, determined = np.log(noise) / 2, freedom / (freedom + worth)
    usual += float((logs - usual).sum() / max(determined.sum(), 1))
    squares = ((logs - usual) ** 2).sum() + PRIOR_SOURCES * NOISE_BETWEEN**2
    return noise, usual, float(squares / (max(determined.sum() - 1, 0) + PRIOR_SOURCES))


class Posterior:
    """One source's coefficients and noise, given its rows. Where `at_least`, y is only a lower bound.

    The noise is integrated over a grid. At each of its values, Student's t is a normal with a weight for each row.
    """

    def __init__(self, prior: Population, x: Floats, y: Floats, at_least: Bools) -> None:
        self.prior, self.x = prior, x
        reach = _GRID * prior.noise_between
        self.noises = prior.noise * np.exp(reach)
        variance, inverse = self.noises[:, None] ** 2, np.linalg.inv(prior.covariance)
        given = y - x @ prior.mean
        away, weight = np.tile(given, (len(reach), 1)), np.ones((len(reach), len(y)))
        for _ in range(ROUNDS):
            pull = x.T * (weight / variance)[:, None]
            doubt = np.linalg.inv(pull @ x + inverse)
            shift = np.matvec(doubt, np.matvec(pull, away))
            fitted, used, stood = shift @ x.T, weight, away
            away = _above(given, fitted, self.noises[:, None], at_least)
            weight = (FREEDOM + 1) / (FREEDOM + ((away - fitted) ** 2 + np.vecdot(x @ doubt, x)) / variance)
        # The variational bound on the evidence for each noise, and its prior.
        rows = (FREEDOM + 1) * np.log(used) - used * (FREEDOM + (stood - fitted) ** 2 / variance) - np.log(variance)
        evidence = rows.sum(axis=1) - np.vecdot(shift @ inverse, shift) + np.linalg.slogdet(doubt)[1]
        evidence -= (FREEDOM + 1) * np.log1p((reach / prior.noise_between) ** 2 / FREEDOM)
        self.chance: Floats = np.exp((evidence - evidence.max()) / 2)
        self.chance /= self.chance.sum()
        self._gain, self.doubts = np.tensordot(self.chance, doubt @ pull, 1), doubt
        self.y = x @ prior.mean + self.chance @ stood
        self.mean: Floats = prior.mean + self._gain @ (self.chance @ stood)
        self.covariance: Floats = np.tensordot(self.chance, doubt, 1)
        self.noise = float(np.exp(self.chance @ np.log(self.noises)))

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """The mean, and its variance without the noise."""
        return x @ self.mean, np.vecdot(x @ self.covariance, x)

    @cached_property
    def ninth_decile(self) -> float:
        """Of the error of a typical row, in units of the root of its variance plus the squared noise."""
        from scipy.special import ndtr

        row = self.x.mean(axis=0) if len(self.x) else np.eye(len(self.mean))[0]
        weights = np.exp(np.linspace(-5, 2, 15))  # of a row, which have a gamma distribution
        chance = np.outer(self.chance, (weights * np.exp(-weights)) ** (FREEDOM / 2)).ravel()
        variances = (self.doubts @ row @ row)[:, None] + self.noises[:, None] ** 2 / weights
        scales = np.sqrt(variances.ravel() / (self.covariance @ row @ row + self.noise**2))
        errors = np.linspace(0, 5, 51)
        return float(np.interp(0.9, ndtr(errors[:, None] / scales) @ chance / chance.sum(), errors))

    def weights(self, x: Floats) -> Floats:
        """The weight of each of the source's rows in each mean. What they lack of 1 is the population's."""
        return np.asarray(x @ self._gain)

    def total_weight(self, x: Floats) -> Floats:
        return np.asarray(x @ self._gain.sum(axis=1))

    def left_out(self) -> Floats:
        """Each row's mean, without that row."""
        leverage = np.vecdot(self.x, self._gain.T)
        return np.asarray(self.y - (self.y - self.x @ self.mean) / np.maximum(1 - leverage, 1e-9))


def _above(y: Floats, fitted: Floats, noise: Floats, at_least: Bools) -> Floats:
    """A lower bound stands at the mean of what lies above it, as in the EM for a tobit model."""
    if not at_least.any():
        return np.broadcast_to(y, fitted.shape)
    from scipy.special import erfcx

    return np.where(at_least, fitted + noise * np.sqrt(2 / np.pi) / erfcx((y - fitted) / noise / np.sqrt(2)), y)
