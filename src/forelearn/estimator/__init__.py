"""The scikit-learn face of the package."""

from forelearn.estimator.prospective import ProspectiveClassifier, ProspectiveRegressor
from forelearn.estimator.saving import load, save
from forelearn.estimator.validation import TimeSplit, prospective_risk

__all__ = [
    "ProspectiveClassifier",
    "ProspectiveRegressor",
    "TimeSplit",
    "load",
    "prospective_risk",
    "save",
]
