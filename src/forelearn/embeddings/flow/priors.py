"""The tuned values of the search for a motion, each with its reason. Only fitting reads them.

Columns are in standard deviations, and time in spans of the past.
"""

MIN_TIMES, MIN_ROWS = 3, 32
"""Two times cannot tell a motion from a jump."""
SEARCH_ROWS, MAX_ROWS = 1536, 8192
"""The search sees the first number of rows, and its last refinement the second."""
MIN_DISTINCT_VALUES = 8
"""A column with fewer is taken to be categorical, and cannot move."""
MAX_SCREENED, MAX_COLUMNS, MAX_COVARIATES = 24, 6, 6
"""So many columns are screened in pairs, may move, and may have a static effect beside those."""
MAX_JOINT_COLUMNS = 3
"""The rule has interactions among so many columns. In more, only a motion at nearly constant speed
is sought: real tables drift in many columns, and trying all paths would double their cost."""
MAX_CLASSES = 10
"""The commonest classes show the motion, and each costs a fit."""
DEGREE, TIME_BINS = 4, 64
"""The smooth test's cosines in each column and in time. It resolves up to 32 cycles."""
FREQUENCIES = 6
"""So many hold most of the change that a predictable motion makes, and half of a real table's."""
SIGNIFICANT = 7.0
"""-log p after Bonferroni's correction: about 1 in 1,000."""
EXPLAINED = 2 / 3
"""The share of the change that a motion must explain. A rotation mimics half of a label flip."""
PROMISING, NEARLY_ALL = 0.4, 0.9
"""The search gives up below the first share, and looks no further above the second."""
JUMP_DURATION = 0.1
"""A step between two times that are closer than this is a change point, and no motion."""
DETERMINISTIC = 0.25
"""The share of the labels' variance that remains where the inputs all but determine them."""
MAX_EXCESS_ERROR = 0.002
"""Two rules that both separate the classes may differ by this error rate."""
RIGID_PENALTY, STRAIN_PENALTY = 4.5, 7.0
"""In nats: for a rotation or a translation, and for a stretch or a shear. Those compound, so a
false one does more harm."""
CENTRE_PENALTY = 1.0
"""For a translation that only moves the centre of a rotation or stretch, which may be anywhere."""
PATH_PENALTIES = {
    "wanders": -3.0,
    "goes on": 0.0,
    "slows": 4.0,
    "has stopped": 5.0,
    "speeds up": 5.0,
    "swings": 8.0,
    "changed pace": 9.0,
}
"""They rise with a path's parameters, and with the harm of extrapolating a false one."""
RANDOM_WALK_PENALTY = 6.0
"""For a random walk around the path."""
STRAIN_SCALE = 1.0
"""The prior standard deviation of a stretch or a shear. The prior on rigid motion is vague."""
STUDENT_DOF = 4.0
"""Of a class's density, so that mislabelled rows have little influence."""
DECISIVE = 50.0
"""The log Bayes factor from which a simple motion needs no holdout test of whole models, and may
replace a trend."""
MAX_LOGIT = 6.0
"""A class's logit is clipped to this, so that the future's lie within the range of the past's."""
HOLDOUT = 0.25
"""The latest share of the past, on which a motion must help."""
DRAWS = 3
"""Antithetic pairs of motions from the posterior. Each motion costs a prediction."""
