"""forelearn's own entrant."""

lazy from pandas import DataFrame

from forelearn.bench.real.dated import DatedLearner, DatedRows, Forecast
from forelearn.settings import settings


@settings
class Default(DatedLearner):
    """The estimators as a user gets them, told only the time, the series and the country."""

    def learn(self, past: DataFrame, rows: DatedRows) -> Forecast:
        from forelearn.estimator.prospective import ProspectiveClassifier, ProspectiveRegressor

        kind = ProspectiveClassifier if rows.n_classes else ProspectiveRegressor
        model = kind(time="t", series="series" if rows.panel else None, holidays=rows.holidays)
        model.fit(past.drop(columns="y"), past["y"])
        if rows.n_classes:
            return lambda future: model.predict_proba(future) @ model.classes_
        return model.predict
