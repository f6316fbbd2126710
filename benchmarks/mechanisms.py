"""Run any script or module with one of the default model's mechanisms switched off.

    python benchmarks/mechanisms.py NAME SCRIPT [ARGUMENT ...]

Without arguments it lists the names. `ablation.py` measures what each is worth, and
`tests/terms/test_mechanisms.py` has for each a table that fails without it.
"""

import pickle
import runpy
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType
from unittest.mock import patch

import numpy as np

from forelearn.terms import learner, priors, proposals, selection, solver, stacking
from forelearn.terms.components.base import SERIES
from forelearn.terms.likelihoods import BoxCox, Categorical
from forelearn.terms.proposals import Catalogue


def returning(value):
    return lambda *given, **named: value


def without_ids(self, scaled=False, blocks=Catalogue.blocks):
    return {by: each for by, each in blocks(self, scaled).items() if by not in self.ids}


def without_groups(self, scaled=False, blocks=Catalogue.blocks):
    return {by: each for by, each in blocks(self, scaled).items() if by is None or by >= SERIES}


def without_trends(self, *given, level=Catalogue.level, **named):
    return level(self, trends=False)


def untransformed(y, series, bounds):
    return selection.standardised(selection.gaussian(y, series, bounds), BoxCox(1.0), y, series)


def each_class_alone(blocks, points, y):
    return np.eye(y.shape[1])


COMPONENTS = ("short_term", "year", "day", "weekdays", "month", "holidays", "drift", "own_slopes")
SWITCHES = {
    **{name: (Catalogue, {name: returning([])}) for name in COMPONENTS},
    "trends": (Catalogue, {"level": without_trends}),
    "steady_growth": (learner, {"growth_of": returning(0.0)}),
    "damping": (priors, {"TREND_HORIZON": 1e9}),
    "slowing": (priors, {"DECELERATION_LAG": 0.0}),
    "level_shifts": (priors, {"SHIFT_THRESHOLD": np.inf}),
    "anniversaries": (proposals, {"anniversaries": returning([])}),
    "changing_rule": (proposals, {"changing_rule": returning(None)}),
    "motion": (learner, {"helpful_motion": returning(None)}),
    "kernel_ridge": (proposals, {"kernel_ridge": returning(None)}),
    "ids": (Catalogue, {"blocks": without_ids}),
    "groups": (Catalogue, {"blocks": without_groups}),
    "series_variances": (solver, {"group_factors": lambda logs, *statistics: logs}),
    "conjugate_gradients": (solver, {"solve_jointly": returning(0.0)}),
    "pruning": (priors, {"MIN_ROWS_TO_PRUNE": np.inf}),
    "transform": (learner, {"gaussian": untransformed}),
    "counts": (priors, {"ZERO_SHARES": (1.0, 1.0), "SMALL_COUNT": -np.inf}),
    "ceiling": (priors, {"LOGIT_MARGIN": (np.inf, 0.0)}),
    "heavy_tails": (priors, {"OUTLIER": np.inf}),
    "rounding": (solver, {"rounding_variance": returning(0.0)}),
    "mistakes": (learner, {"gross_errors": returning(np.zeros(0, dtype=int))}),
    "volatility": (priors, {"VOLATILITY_ROWS": (np.inf, 0)}),
    "unknown_effects": (learner, {"unknown_effects": lambda _, c: np.zeros(c.points.X.shape[1])}),
    "class_directions": (learner, {"class_directions": each_class_alone}),
    "class_intercepts": (Categorical, {"intercept_step": lambda _, y, *rest: np.zeros(y.shape[1])}),
    "long_run": (stacking.Stacking, {"refit_features": returning(False)}),
    "trees": (stacking, {"boost": lambda inputs, f, *rest: ([], 0 * f)}),
    "blend": (stacking.Stacking, {"share": returning(0.0)}),
}


def switched_off(name):
    owner, replacements = SWITCHES[name]
    return patch.multiple(owner, **replacements)


@contextmanager
def at_work():
    """Collect the mechanisms whose constant is read, or whose result is not its stand-in's."""
    used, constants = set(), {}

    def watched(name, function, stand_in):
        def watching(*given, **named):
            result = function(*given, **named)
            result = list(result) if isinstance(result, Iterator) else result
            if name not in used:
                other = stand_in(*given, **named)
                other = list(other) if isinstance(other, Iterator) else other
                if pickle.dumps(result) != pickle.dumps(other):
                    used.add(name)
            return result

        return watching

    class Watched(ModuleType):
        def __getattribute__(self, key):
            used.update(constants.get(key, []))
            return super().__getattribute__(key)

    with ExitStack() as stack:
        for name, (owner, replacements) in SWITCHES.items():
            for key, stand_in in replacements.items():
                if owner is priors:
                    constants[key] = [name]
                else:
                    watching = watched(name, getattr(owner, key), stand_in)
                    stack.enter_context(patch.object(owner, key, watching))
        priors.__class__ = Watched
        stack.callback(setattr, priors, "__class__", ModuleType)
        yield used


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit("\n".join(SWITCHES))
    _, name, *sys.argv = sys.argv
    sys.path.insert(0, sys.argv[0].rpartition("/")[0])
    with switched_off(name):
        runpy.run_path(sys.argv[0], run_name="__main__")
