"""Every tuned value of the default model, each with its reason. Predicting reads none of them.

A `Prior` is for a log variance on the standardised latent scale. Its mean is relative to the centre
of its family, which is learned: a hierarchical prior, in which components share information.
"""

from forelearn.terms.components.base import Prior

# The hierarchy

NEVER_PRUNED = -float("inf")
CENTRE, LINK_CENTRE = Prior("", -2.0, 4.0), Prior("", -3.5, 2.5)
"""For Gaussian likelihoods, which may be almost free of noise; and for labels and counts, which
often carry too little information to overrule the prior."""
PRIOR_DF = 4.0
"""The degrees of freedom of every prior: heavy tails, so that strong evidence can overrule it."""
NOISE = (
    Prior("noise", 1.0, 4.0, NEVER_PRUNED),
    Prior("relative noise", 0.0, 4.0, NEVER_PRUNED, high=0.0),
)
"""Unbounded, the second would let a count's mean go to zero between its events."""
INTERCEPT, GROUP = (
    Prior("intercept", 6.0, 0.1, NEVER_PRUNED),
    Prior("group", 0.0, 1.0, NEVER_PRUNED),
)
"""The shared intercept's prior is nearly flat."""
SCALED_GROUP = Prior("group", 3.0, 1.0, NEVER_PRUNED, low=0.0)
"""For a series in units of its own mean. Without a floor this variance would go to zero, and the
series would seem to revert to that mean."""
GROUP_SCALE = 1.5
"""Of the log of a series' factor on a variance: most series are within five times the median."""
MIN_LOG_FACTOR = -7.5
"""A constant series' likelihood is unbounded as its variance goes to zero, so it stops here."""

# Level and trend. These were set on the M1 and Tourism competitions.

RANDOM_WALK = Prior("time", 0.0, 2.3, NEVER_PRUNED)
AR_LEVEL, AR_LENGTHSCALE = Prior("time", -2.8, 2.0, NEVER_PRUNED), 0.06
"""A mean-reverting level, and its lengthscale in spans. A longer one is confounded with the random
walk, and then reverts when it should not."""
SHORT, SMOOTH_SHORT = Prior("time", -4.5, 2.0), Prior("time", -5.5, 2.0)
TRENDS = {0.25: Prior("time", 0.0, 1.8, 0.3), 1.0: Prior("time", 1.0, 1.8, 0.3)}
"""Damped trends, by their lengthscale in spans."""
LINE, GROWTH = Prior("time", 0.2, 1.8, 0.3, low=-5.0), Prior("time", 1.0, 1.8, 0.3)
"""The line's floor lets it recover from a local optimum in which a damped trend has its slope."""
GROUP_LINE = Prior("time", -0.5, 1.8, 0.3)
"""A series' own line has no floor, which its factor would multiply."""
TREND_HORIZON, TREND_Z = 0.5, 1.7
"""A trend is extrapolated for TREND_HORIZON + (z / TREND_Z) ** 4 spans, so that an insignificant
slope cannot dominate the far future."""
DECELERATION_LAG = 0.15
"""The fraction of the span over which the change of a slope is measured."""
TREND_THRESHOLDS = (2.0, 3.0)
"""The z-scores of the latest slope from which a trend is listed, and significant."""
RISE_THRESHOLD = 4.0
"""The z-score of the net rise that is significant by itself; about 1 % false positives on walks."""
SHIFT_THRESHOLD, SHIFT_SIZE = 8.0, 2.0
"""A level shift needs t ** 2 > 2 log n + SHIFT_THRESHOLD, and SHIFT_SIZE standard deviations of the
stationary components."""
PERMANENT_AFTER = (8, 0.01)
"""A shift is permanent once it has lasted so many rows, and such a fraction of them."""

# Seasons. A band is some harmonics, and the power of k by which their variance falls.

SMOOTH, SHARP, FINE = (range(1, 3), 2.0), (range(1, 7), 0.7), (range(7, 27), 1.5)
YEAR = Prior("time", 0.2, 2.4), Prior("time", -1.0, 2.4), Prior("time", -3.0, 2.4, 2.5)
"""For those three bands. The year competes with the level, so it is of the level's family."""
YEAR_DRIFT = Prior("time", -3.0, 2.4, 2.5), Prior("time", -1.8, 2.4, 2.5)
"""For the first two. Every season drifts as a random walk, as in Harvey's structural model. At a
lower cost, a late level shift would be taken for a new season."""
DAY_DRIFT = (range(1, 13), 1.2)
"""The day drifts in this band and the smooth one. Each sine or cosine costs a state."""
YEARS = (0.4, 1.8)
"""A season is tried from the first, and from the second it is identifiable beside the level."""
SHORT_YEAR_COSTS, YEAR_REPEATS = (5.0, 10.0), 1.1
"""The cost of a season before that, since any random walk has bends that look like one. The second
holds after YEAR_REPEATS years, when a real season has far more evidence."""
MAJOR, USUAL = Prior("calendar", 0.0, 2.0), Prior("calendar", -1.0, 2.0)
MINOR, RARE = Prior("calendar", -3.0, 2.0, 1.0), Prior("calendar", -6.0, 2.5, 2.5)
"""The calendar's components, by how much they matter in a typical table."""
MEDIAN_WINDOW_DAYS = 45
"""The running median that is an anniversary's baseline. A fortnight's feast does not move it."""

# Features

SLOPE, CATEGORY = Prior("features", 0.0, 2.0, NEVER_PRUNED), Prior("features", 0.0, 2.0)
SLOPE_DEVIATION = Prior("features", -2.25, 2.0)
"""How a slope bends, drifts or differs by series: usually a third of the slope itself."""
STACKED = Prior("rule", 2.0, 1.0)
"""For a basis that is already a prediction, and so should have a coefficient near 1."""
WINSORISE_FROM = 6.0
"""In standard deviations. No normal column reaches this, and one that does has high leverage."""
MAX_LINEAR, MAX_SPLINES, MAX_DRIFTING, MAX_LEVELS = 128, 16, 4, 16
"""A fit is quadratic in the columns and in the states. The trees see every feature."""
BACKGROUND_SIZE = 8
"""A feature's effect is measured against so many of its quantiles. Each costs a prediction."""
PRINCIPAL_AXES, MIN_EXPLAINED, MAX_ANCHORS, KERNEL_PENALTY, PHASE_FLOOR = 40, 0.6, 3000, 0.03, 0.2
"""For the kernel ridge regression, set on images of digits."""

MOTION_ROWS, MOTION_Z = 1200, 1.0
"""A motion's holdout test has so many rows, or a quarter of all, and this critical z-score. The
search has already found it significant."""

# Likelihoods

ZERO_SHARES, SMALL_COUNT = (0.01, 0.5), 10
"""Counts are tried from the first share of zeros or under this median, and alone from the next."""
POWER_ROWS = 35
"""The Box-Cox power's evidence is tempered to so many rows, since rows are never independent."""
LOGIT_MARGIN = (7.0, 0.02)
"""The nats, and nats per row, that a logit must win by: a false ceiling would stop real growth."""
OUTLIER = 4.0
"""In standard deviations. A lower limit also downweights the noisier hours of ordinary series."""
GROSS_ERROR, GROSS_ERROR_SHARE = 5.0, 0.03
"""A gross error is this many times further out than any ordinary value, and about this rare."""
VARIANCE_INFLATION = 1.5
"""The factor on f's variance in quantiles, since empirical Bayes ignores the variances' errors."""
MAX_VARIANCE, MAX_LOGIT_VARIANCE = 0.25, 8.0
"""Beyond these, a mean or a probability would depend on tails that the past does not show."""
VOLATILITY_ROWS = (200, 4000)
"""Fewer rows show no heteroscedasticity, and more add only time."""
FULL_RANK_CLASSES, MAX_RANK = 12, 24
"""Up to the first, the classes' logits have full rank. Each direction costs a whole fit."""

# The solver

TOLERANCE = (0.1, 4e-4)
"""It has converged when a sweep gains under so many nats, and nats per row."""
EXACT_FIT = 1e-6
"""A mean squared leave-one-out residual under which further changes are rounding errors."""
WARM_UP, MAX_ITERATIONS = 3, 60
"""The first sweeps find the scale, before outliers or components are tested. Most fits take 15."""
PRUNE_FROM = 5
"""Components are tested once a sweep gains under so many tolerances. Earlier, real ones go too."""
MIN_ROWS_TO_PRUNE = 300
"""With fewer, idle components cost little time, and are kept for their uncertainty."""
MAX_ROWS, MIN_SERIES = 60_000, 100
"""The sample that bounds time and memory. More rows hardly change the variances or the trees."""
MIN_TIMES = 8
"""Fewer cannot tell a change from noise."""

# Updates

SHIFT_RUN = 3
"""So many consecutive outliers of one sign are a level shift. Two are often a holiday."""
DOWNWEIGHT_FROM = 1.5
"""An update downweights a row beyond so many times `OUTLIER`. A filter cannot see whether later
rows confirm an outlier, and in a volatile period they do."""
MAX_PASSES, PASS_TOLERANCE = 8, 0.02
"""Counts and classes are linearised again until no row's f moves by more than this."""
REFIT_GROWTH, REFIT_OUTLIERS = 0.25, (5, 0.05)
"""A refit is due when the past is longer by this share, or after so many outliers plus this share
of the new rows."""

# The trees. Halving or doubling any of these moves the error on real tables by under 1 %.

MIN_TREE_ROWS, FOLDS, TIME_BLOCKS = 60, 3, 18
"""Blocked cross-validation: a fold is every third block of time, as neighbours correlate."""
DEPTH, LEARNING_RATE, L2_PENALTY, BINS, COLUMN_SAMPLE = 6, 0.2, 10.0, 48, 0.8
"""The bins are for each output, and the penalty is in units of the mean Hessian."""
MAX_TREES, PATIENCE, MIN_GAIN = 250, 12, 5e-5
"""Early stopping: after so many rounds that have each gained under these nats per row."""
SKETCH = 4
"""So many random projections of the classes' gradients choose a split about as well as all."""
BLEND_SLACK = 0.002
"""The nats per row that a more equal blend may cost, for being more robust to a shift."""
