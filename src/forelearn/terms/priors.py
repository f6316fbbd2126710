"""Every tuned value of the default model, each with its reason. Predicting reads none of them.

A `Prior` is for a log variance on the standardised latent scale. Its mean counts from the centre of
its family, which is learned, so that what one component shows informs the others.
"""

from forelearn.terms.components.base import Prior

# The hierarchy

KEPT = -float("inf")
"""The cost of a component that is never dropped."""
CENTRE, LINK_CENTRE = Prior("", -2.0, 4.0), Prior("", -3.5, 2.5)
"""Numbers may be almost free of noise, while labels and counts often show too little to
overrule the prior."""
PRIOR_DF = 4.0
"""Degrees of freedom of every prior: clear evidence must be able to overrule it."""
NOISE = Prior("noise", 1.0, 4.0, KEPT), Prior("relative noise", 0.0, 4.0, KEPT, most=0.0)
"""Unbounded, the second would let a count's mean sink to zero between its events."""
INTERCEPT, GROUP = Prior("intercept", 6.0, 0.1, KEPT), Prior("group", 0.0, 1.0, KEPT)
"""The shared intercept is as good as free."""
SCALED_GROUP = Prior("group", 3.0, 1.0, KEPT, least=0.0)
"""For a series in units of its own mean. Learned, this variance would vanish, and the mean would
seem to be one to which the series returns."""
GROUP_SCALE = 1.5
"""Of the log of a series' factor on a variance: most series are within five times the usual."""
LEAST_FACTOR = -7.5
"""The evidence of a series that never changes has no peak, so it pulls no lower than this."""

# Level and trend. These were set on the M1 and Tourism competitions.

WALK, FADING = Prior("time", 0.0, 2.3, KEPT), Prior("time", -2.8, 2.0, KEPT)
MEMORY = 0.06
"""Of the fading level, in spans. A longer one is mistaken for the walk, and then reverts."""
SHORT, SMOOTH_SHORT = Prior("time", -4.5, 2.0), Prior("time", -5.5, 2.0)
TRENDS = {0.25: Prior("time", 0.0, 1.8, 0.3), 1.0: Prior("time", 1.0, 1.8, 0.3)}
"""By their memory, in spans."""
LINE, GROWTH = Prior("time", 0.2, 1.8, 0.3, least=-5.0), Prior("time", 1.0, 1.8, 0.3)
"""Without its floor the line could not win back a slope that a damped trend had taken."""
OWN_LINE = Prior("time", -0.5, 1.8, 0.3)
"""A series' own line has no floor, which its factor would multiply."""
REACH, SURE_TREND = 0.5, 1.7
"""A trend is carried REACH + (z / SURE_TREND) ** 4 spans: a slope that is noise must not swamp the
far future."""
SLOWING = 0.15
"""The part of the span over which a slope is compared with its earlier self."""
TREND_SCORES = (2.0, 3.0)
"""The z-scores of the latest slope from which a trend is listed, and claimed."""
SURE_RISE = 4.0
"""A net rise that claims a trend whose latest slope is unsure. About 1 % of walks reach it."""
SHIFT_THRESHOLD, SHIFT_SIZE, PERMANENT_AFTER = 8.0, 2.0, (8, 0.01)
"""A step needs t ** 2 > 2 log n + SHIFT_THRESHOLD, and so many standard deviations of the passing changes.
It is permanent after so many rows and such a share."""

# Seasons. A band is some harmonics, and the power of k by which their variance falls.

SMOOTH, SHARP, FINE = (range(1, 3), 2.0), (range(1, 7), 0.7), (range(7, 27), 1.5)
YEAR = Prior("time", 0.2, 2.4), Prior("time", -1.0, 2.4), Prior("time", -3.0, 2.4, 2.5)
"""For those three bands. The year competes with the level, so it is of the level's family."""
YEAR_DRIFT = Prior("time", -3.0, 2.4, 2.5), Prior("time", -1.8, 2.4, 2.5)
"""For the first two. Every season drifts as a random walk, as in Harvey's structural model. Were
that cheap, a late step would be taken for a new season."""
DAY_DRIFT = (range(1, 13), 1.2)
"""The day drifts in this band and the smooth one. Each wave costs a state."""
YEARS = (0.4, 1.8)
"""A season is tried from the first, and from the second it can be told from the level."""
UNPROVEN_YEAR, YEAR_SEEN_AGAIN = (5.0, 10.0), 1.1
"""The cost of a season before that, since some bend of any random walk looks like one. The second
holds once the year has come round again, when a real season shows far more."""
MAJOR, USUAL = Prior("calendar", 0.0, 2.0), Prior("calendar", -1.0, 2.0)
MINOR, RARE = Prior("calendar", -3.0, 2.0, 1.0), Prior("calendar", -6.0, 2.5, 2.5)
"""The calendar's components, by how much they matter in a typical table."""
NEARBY_DAYS = 45
"""What an anniversary is compared with. A feast of a fortnight does not move their median."""

# Features

SLOPE, CATEGORY = Prior("features", 0.0, 2.0, KEPT), Prior("features", 0.0, 2.0)
DEPARTURE = Prior("features", -2.25, 2.0)
"""How a slope bends, drifts or differs by series: usually a third of the slope itself."""
RULE = Prior("rule", 2.0, 1.0)
"""For a basis that is already a prediction, and so should have a coefficient near 1."""
WILD_FEATURE = 6.0
"""In standard deviations. No normal column reaches this, and a line would follow one that does."""
MOST_LINES, MOST_CURVES, MOST_DRIFTING, MOST_LEVELS = 128, 16, 4, 16
"""A fit costs the square of the columns and of the states. The trees see every feature."""
TYPICAL = 8
"""A feature's effect is measured from so many of its values. Each costs a prediction."""
AXES, MOST_ANCHORS, SHARE_ON_AXES, KERNEL_PENALTY, ANY_PHASE = 40, 3000, 0.6, 0.03, 0.2
"""For the kernel regression, set on images of digits."""

MOTION_ROWS, MOTION_SCORE = 1200, 1.0
"""A motion is tried on so many rows, or a quarter of all, and must lead by this z-score. The
search has already found it significant."""

# Likelihoods

ZEROS, SMALL_COUNT = (0.01, 0.5), 10
"""Counts are tried from the first share of zeros or under this median, and alone from the next."""
POWER_ROWS = 35
"""The transform's evidence counts as at most so many rows, since rows are never independent."""
CEILING = (7.0, 0.02)
"""The nats, and nats per row, that a logit must win by: a false ceiling would stop real growth."""
OUTLIER = 4.0
"""In standard deviations. A lower limit also mutes the noisier hours of ordinary series."""
MISTAKE, MISTAKEN_SHARE = 5.0, 0.03
"""A mistake is this many times further out than any ordinary value, and about this rare."""
CAUTION = 1.5
"""The factor on f's variance in quantiles, since the variances themselves are uncertain."""
MOST_VARIANCE, MOST_LOGIT_VARIANCE = 0.25, 8.0
"""Beyond these, a mean or a probability would rest on tails that the past cannot vouch for."""
VOLATILITY_ROWS = (200, 4000)
"""Fewer rows show no pattern in the noise, and more add only time."""
FEW_CLASSES, MOST_DIRECTIONS = 12, 24
"""Few classes keep all their directions. Each direction costs a whole fit."""

# The solver

TOLERANCE = (0.1, 4e-4)
"""It has converged when a sweep gains under so many nats, and nats per row."""
EXACT = 1e-6
"""A mean squared leave-one-out residual under which all that still moves is rounding."""
WARM_UP, MOST_ITERATIONS = 3, 60
"""The first sweeps find the scale, before rows or components are judged. Most fits take 15."""
PRUNE_FROM = 5
"""Components are tested once a sweep gains under so many tolerances."""
FEWEST_ROWS_TO_PRUNE = 300
"""With fewer, idle components cost little time, and are kept for their uncertainty."""
MOST_ROWS, FEWEST_SERIES = 60_000, 100
"""The sample that bounds time and memory. More rows hardly change the variances or the trees."""
FEWEST_TIMES = 8
"""Fewer cannot tell a change from noise."""

# Updates

SURPRISES = 3
"""So many outliers in a row, on one side, are a level shift. Two are often a holiday."""
GROSS = 1.5
"""An update discounts a row beyond so many times `OUTLIER`. It cannot see whether later rows bear
an outlier out, and in a turbulent spell they do."""
MOST_PASSES, SETTLED = 8, 0.02
"""Counts and classes are linearised again until no row's f moves by more than this."""
REFIT_GROWTH, REFIT_OUTLIERS = 0.25, (5, 0.05)
"""A refit is due when the past is longer by this share, or after so many outliers plus this share
of the new rows."""

# The trees. Halving or doubling any of these moves the error on real tables by under 1 %.

FEWEST_TREE_ROWS, FOLDS, STRETCHES = 60, 3, 18
"""A fold is every third stretch of time, so that a row's neighbours cannot vouch for it."""
DEPTH, RATE, PENALTY, BINS, COLUMN_SHARE = 6, 0.2, 10.0, 48, 0.8
"""The bins are for each output, and the penalty is in typical rows."""
MOST_TREES, PATIENCE, LEAST_GAIN = 250, 12, 5e-5
"""Boosting stops when so many rounds have each gained under these nats per row."""
SKETCH = 4
"""So many random sums of the classes' gradients choose a split about as well as all of them."""
EVEN_BLEND = 0.002
"""The nats per row that a more even blend may cost now, for being safer in a changed future."""
