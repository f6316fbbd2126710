"""Every tuned value of the default model, each with its reason. Only fitting reads them.

A `Prior` is for a log variance. Its mean is relative to the centre of its family, which is learned.
"""

from forelearn.terms.components.base import Prior

CENTRE = Prior("", -2.0, 4.0)
LOGIT_CENTRE = Prior("", -3.0, 2.5)
NOISE = Prior("noise", 1.0, 4.0, False), Prior("relative noise", 0.0, 4.0, False, most=0.0)
TAILS = 4.0
INTERCEPT = Prior("intercept", 6.0, 0.1, False)
GROUP = Prior("group", 0.0, 1.0, False)
GROUP_SPREAD = 1.5

WALK = Prior("time", 0.0, 2.3, False)
FADING = Prior("time", -2.8, 2.0, False)
MEMORY = 0.06
SHORT = Prior("time", -4.5, 2.0)
SMOOTH_SHORT = Prior("time", -5.5, 2.0)
SMOOTH_MEMORIES = (1.5, 6)
TRENDS = {0.25: Prior("time", 0.0, 1.8, False), 1.0: Prior("time", 1.0, 1.8, False)}
LINE_TREND = Prior("time", -0.5, 1.8, False, least=-5.0)
NEAR = 5
MOST_GRADIENTS = 12
TOLERANCE_ROWS = 200
ID_SLOPES = 0
ID_SEASONS = True
START = 0.3
GROWTH = Prior("time", 0.0, 1.8, False)
REACH = 0.5
REACH2 = 1.7
LASTED = (8, 0.01)
HATS = 12
SURE_TREND = 3.0

SMOOTH, SHARP, FINE = (range(1, 3), 2.0), (range(1, 7), 0.7), (range(7, 27), 1.5)
YEAR_PRIORS = Prior("time", 0.2, 2.4), Prior("time", -1.0, 2.4), Prior("time", -3.0, 2.4)
YEAR_DRIFT = Prior("time", -3.0, 2.4), Prior("time", -1.8, 2.4)
YEAR_MEMORY = 7.0
FEWEST_YEARS = 0.4
CYCLE = Prior("calendar", 0.0, 2.0)
DETAIL = Prior("calendar", -3.0, 2.0)
MONTHLY = Prior("calendar", -6.0, 2.5)
CYCLE_DRIFT = Prior("calendar", -3.0, 2.0)
STEP_SIZE = 3.0
DAY_DRIFT = [((range(1, 13), 1.2), 40), (SMOOTH, 2)]
BY_WEEKDAY = SMOOTH
HOLIDAY = Prior("calendar", -1.0, 2.0)

LINE = Prior("features", 0.0, 2.0, False)
CURVE = Prior("features", -2.0, 2.0)
CATEGORY = Prior("features", 0.0, 2.0)
SLOPE_DRIFT = Prior("features", -2.5, 2.0)
OWN_SLOPE = Prior("features", -2.0, 2.0)
RULE = Prior("rule", 2.0, 1.0)
KNOTS = 9
WILD_FEATURE = 6.0
MOST_LINES, MOST_CURVES, MOST_DRIFTING = 128, 16, 4
MOST_LEVELS = 16
MOST_IDS = 8

AXES, MOST_ANCHORS = 40, 3000
SHARE_ON_AXES = 0.6
KERNEL_PENALTY = 0.03
ANY_PHASE = 0.2

OUTLIER = 4.0
SHIFT = 8.0
LAMBDA_ROWS = 35
CAUTION = 1.5
MOST_VARIANCE = 0.25
TOLERANCE = 0.05
MOST_ITERATIONS = 60
THRIFT = 0.5
LARGE = 0.3
DRIFT_GAIN = 0.85
MOST_KNOTS = 2000
WARM_UP = 3
MOST_OUTPUTS = 6
LONGEST_STEP = 1.5
STEP_TOLERANCE = 5
FEWEST_ROWS_TO_PRUNE = 300
FEWEST_TREE_ROWS = 60
FEWEST_TIMES = 8
SURE_GAIN = 1.0
EVEN_BLEND = 0.002
CEILING = 7.0
SKETCH = 4

FOLDS, STRETCHES = 3, 18
DEPTH, RATE, L2, BINS = 6, 0.2, 10.0, 48
ROW_SHARE, COLUMN_SHARE = 0.7, 0.6
MOST_TREES, PATIENCE = 250, 12
MOST_ROWS = 60_000
MOST_TRIED = 24
LEAST_GAIN = 5e-5
YEARS_FOR_SEASON = 1.8
MUCH_LESS = 0.5
LAGS = 3
PENALTIES = (1e-1, 1e-2, 1e-3, 1e-4)
FIRST_NOISE = 0.4
ADAPT = 0.2
CALENDAR_TESTS = 4
TREND_SCORES = (2.0, 3.0)
SLOWING, SLOWED, SLOPE_STEP = 0.15, 2.0, 0.02
MISTAKE, UNEXPLAINED, MISTAKEN_SHARE = 5.0, 2.5, 0.03
VOLATILITY_ROWS = (200, 4000)
NORMAL_ROWS = 30
YEARS_FOR_TREES = 0.85
FEWEST_SERIES = 100
SEARCHED_ROWS = 3000
MOST_LOGIT_VARIANCE = 8.0
ZEROS, SMALL_COUNT = (0.01, 0.5), 10
MULTIPLIES = 0.7
RARE_CLASS = 3.0
FEW_CLASSES = 12
WEAK_DIRECTION = 1e-4
MOST_DIRECTIONS = 24
