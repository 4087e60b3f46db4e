"""Every tuned constant of the default model's Gaussian process. docs/accuracy.md says what each part is worth."""

from typing import NamedTuple


class Family(NamedTuple):
    """A prior: the median variance, and the sd of its log for one member and for the whole family together."""

    median: float
    own: float
    shared: float = 0.0


SIZE = Family(0.02, 1.5)  # for the exponent of size, in absolute terms
LINEAR = Family(0.03, 0.8, 2.0)
LEVELS = Family(0.16, 0.8, 2.0)
CURVE = Family(0.025, 0.8, 2.0)
STEP = Family(0.2, 1.5, 1.0)
DRIFT = Family(0.02, 2.0)
AXIS = Family(3.0, 1.0, 1.0)
KERNEL = Family(0.35, 1.5)
NOISE = Family(0.5, 1.5)
NOISE_BY_SIZE, NOISE_BY_GAPS = Family(1.0, 0.7), Family(1.5, 1.0)

FREEDOM = 4  # of the Student-t noise
ROUGH = 0.15  # the share of the kernel that only near-copies have in common
TIME_AXIS = 0.5  # time starts with less say in the distance than a feature has
CATEGORY_AXIS = 1.4  # and a category with more
BEND = 1.5  # how sharply the effect of size flattens, per standard deviation
REACH = 4.0  # standard deviations, past which a feature other than size has no further effect
RULES_FROM = 200  # projects
RULE_EVIDENCE = 25  # a step must explain this many residual variances: five standard errors

# These trade time against accuracy.
WHOLE = 600  # up to this many rows form one block
STEPS = 7
SAMPLE, THIN_BLOCK = 768, 48  # the rows that choose the settings for a longer history, and their blocks
THIN_STEPS, CLOSE_STEPS = 2, 4
CLIMBING_TERMS = 60  # of each category's levels
BLOCK = 96
INFORMING, ROWS_PER_TERM = 16_000, 50  # the rows that decide the shared coefficients
SCALE_SAMPLE, RULE_SAMPLE = 3_000, 12_000  # the rows that fix the scales and knots, and that find the steps
MOST_DUMMIES, MOST_RAMPS = 600, 240
