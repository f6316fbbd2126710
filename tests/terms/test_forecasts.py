"""Each kind of change, on data whose noise-free truth is known."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.stats import spearmanr

from forelearn import ProspectiveClassifier, ProspectiveRegressor, load, save
from forelearn.terms.holidays import Holidays
from forelearn.terms.likelihoods import NegativeBinomial, Predictive
from forelearn.terms.screening import anniversaries
from forelearn.terms.timeline import Points, Timeline

DAY, WEEK = pd.Timedelta("1D"), pd.Timedelta("7D")


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def frame(count, step="D", start="2018", **features):
    return pd.DataFrame({"t": pd.date_range(start, periods=count, freq=step), **features})


def ahead(X, y, past, **options):
    model = ProspectiveRegressor(**options).fit(X[:past], y[:past])
    return model.predict(X[past:]), model


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


@pytest.mark.parametrize("level", [lambda k: 50 + 2 * k, lambda k: 50 * 1.02**k])
def test_a_season_grows_with_a_level_that_grows_in_either_way(rng, level):
    mean = level(np.arange(96)) * (1 + 0.3 * np.cos(np.arange(96) * np.pi / 6) ** 3)
    predicted, model = ahead(frame(96, "MS"), mean * rng.normal(1, 0.02, 96), 72)
    assert rms(predicted / mean[72:] - 1) < 0.04
    assert model.finding_.trend_claimed
    assert [period.days for period in model.periods_] == [365]


@pytest.mark.parametrize("steps", [("MS", "ME", "BMS", "BME"), ("QS", "QE")])
def test_how_a_month_is_stamped_does_not_matter(rng, steps):
    y = 30 + np.arange(50) / 4 + np.arange(50) % 4 + rng.normal(size=50)
    first, *others = (ahead(frame(50, step), y, 40)[0] for step in steps)
    np.testing.assert_allclose(others, [first] * len(others), rtol=1e-5)


def test_one_year_of_history_foresees_the_next_years_season(rng):
    mean = 15 - 10 * np.cos(np.arange(550) * 2 * np.pi / 365.25)
    assert rms(ahead(frame(550), rng.normal(mean, 2), 366)[0] - mean[366:]) < 2.5


@pytest.mark.parametrize("edge", ["is_month_start", "is_month_end"])
def test_a_months_edge_is_foreseen(rng, edge):
    X = frame(700)
    mean = 50 + 40 * getattr(X["t"].dt, edge)
    assert np.abs(ahead(X, rng.normal(mean, 3), 500)[0] - mean[500:]).max() < 4


@pytest.mark.parametrize("given", ["US", "us-ny", "dates", None])
def test_a_moving_holiday_is_given_or_learned_from_its_returns(rng, given):
    X = frame(1826)
    days = X["t"].dt
    closed = ((days.month == 9) & (days.day_of_week == 0) & (days.day < 8)).to_numpy()
    holidays = list(X["t"][closed].astype(str)) if given == "dates" else given
    predicted, _ = ahead(X, rng.normal(90 - 60 * closed, 3), 1461, holidays=holidays)
    assert np.abs(predicted - (90 - 60 * closed[1461:])).max() < 6


@pytest.mark.parametrize(
    ("raised", "level"), [(slice(300, None), 130), (slice(380, 470), 100), (slice(484, None), 130)]
)
def test_a_step_is_kept_and_a_shock_that_ended_is_not(rng, raised, level):
    mean = np.full(700, 100.0)
    mean[raised] = 130
    predicted, model = ahead(frame(700), rng.normal(mean, 4), 500)
    assert rms(predicted - level) < 3
    assert (model.periods_, model.finding_.trend_claimed) == ([], False)


def test_a_level_lasts_as_long_as_the_past_shows(rng):
    X, noise = pd.DataFrame({"t": range(460)}), rng.normal(size=(6, 460))

    def later(series):
        return np.array([ahead(X, y, 400)[0][-1] for y in series])

    walks, fading = noise.cumsum(axis=1), lfilter([1], [1, -0.6], noise)
    assert rms(later(walks) - walks[:, 399]) < 0.5 * rms(
        walks[:, 399] - walks[:, :400].mean(axis=1)
    )
    assert rms(later(fading)) < 0.3 * fading.std()


def test_a_season_that_changes_is_followed_to_its_latest_shape(rng):
    X = frame(1100)
    mean = 100 + np.minimum(np.arange(1100), 1000) / 40 * (X["t"].dt.day_of_week > 4)
    assert rms(ahead(X, rng.normal(mean, 2), 1000)[0] - mean[1000:]) < 1.5


def test_counts_stop_at_zero_but_a_balance_does_not(rng):
    X, line = frame(400), 50 - np.arange(400) / 7
    counts, model = ahead(X, rng.poisson(np.maximum(line, 0)), 300)
    assert counts.min() >= 0 and model.predict_interval(X).min() >= 0
    assert ahead(X, rng.normal(line, 1), 300)[0][-1] == pytest.approx(line[-1], abs=3)


@pytest.mark.parametrize("draw", [lambda r, m: r.poisson(m), lambda r, m: r.exponential(m)])
def test_a_skewed_target_is_predicted_at_its_mean(rng, draw):
    X = frame(3000, "h")
    mean = np.where(X["t"].dt.hour < 8, 0.2, 3)
    predicted, _ = ahead(X, draw(rng, mean), 2400)
    for level in (0.2, 3):
        assert predicted[mean[2400:] == level].mean() == pytest.approx(level, rel=0.2)


@pytest.mark.parametrize("mistake", [9e4, -9999, 0.05])
def test_gross_outliers_are_reported_and_do_no_harm(rng, mistake):
    X = frame(400)
    y = rng.normal(80 + 20 * (X["t"].dt.day_of_week == 2), 3)
    spoiled = np.where(np.isin(np.arange(400), [17, 299]), mistake, y)
    predicted, model = ahead(X, spoiled, 300)
    assert model.outliers_.tolist() == [17, 299]
    assert rms(predicted - ahead(X, y, 300)[0]) < 0.6


def test_extremes_that_recur_or_have_a_cause_are_not_outliers(rng):
    X = frame(1461, sale=np.isin(np.arange(1461), [100, 520, 777, 1300]) * 1.0)
    peak = (X["t"].dt.month == 11) & (X["t"].dt.day == 11)
    for mean in (20 + 400 * peak, 20 + 400 * X["sale"]):
        predicted, model = ahead(X, rng.normal(mean, 1), 1096)
        assert len(model.outliers_) == 0
        assert predicted[mean[1096:] > 20] == pytest.approx(420, rel=0.15)


@settings(max_examples=6)
@given(st.floats(-12, 12), st.integers(0, 100))
def test_the_targets_unit_does_not_matter(power, seed):
    rng = np.random.default_rng(seed)
    X = frame(150, x=rng.normal(size=150))
    y = np.exp(np.arange(150) / 100 + np.abs(X["x"]) / 3 + rng.normal(0, 0.05, 150))
    scaled = ahead(X, y * 10**power, 120)[0] / 10**power
    np.testing.assert_allclose(scaled, ahead(X, y, 120)[0], rtol=0.01)


@pytest.mark.parametrize("learner", ["auto", "gbt", "cart", "forest", "adaptive"])
@pytest.mark.parametrize(("origin", "unit"), [(0, 1e-9), (1e9, 1)])
def test_extreme_units_stop_no_learner(rng, learner, origin, unit):
    X = pd.DataFrame({"t": range(600), "x": rng.choice([-1.0, 1.0], 600)})
    predicted, _ = ahead(X, origin + unit * X["x"], 500, learner=learner, embedding="none")
    assert rms((predicted - origin) / unit - X["x"][500:]) < 0.2


def test_a_real_week_is_listed_once(rng):
    X = frame(1500)
    season = 1 + 0.5 * np.sin(np.arange(1500) * 2 * np.pi / 365.25)
    y = rng.normal(100 + 30 * season * (X["t"].dt.day_of_week > 4), 2)
    for learner in ("auto", "cart"):
        periods = ProspectiveRegressor(learner=learner).fit(X, y).periods_
        assert [period for period in periods if period < 300 * DAY] == [WEEK]


def test_noise_and_walks_are_given_no_cycles_or_trends(rng):
    draws = [
        np.cumsum(noise) if k % 2 else noise for k, noise in enumerate(rng.normal(size=(20, 200)))
    ]
    findings = [ProspectiveRegressor().fit(frame(200), y).finding_ for y in draws]
    assert sum(each.trend_claimed or any(p.claimed for p in each.periods) for each in findings) <= 1


def test_a_tide_keeps_its_period(rng):
    mean = np.sin(np.arange(2500) * 2 * np.pi / 12.4206)
    predicted, model = ahead(frame(2500, "h"), rng.normal(mean, 0.2), 1500)
    assert rms(predicted - mean[1500:]) < 0.06
    assert "cycle 12.42 h" in model.components(frame(3, "h"))


def test_intervals_hold_their_share_and_widen(rng):
    X, inside, widths = pd.DataFrame({"t": range(130)}), [], []
    for walk in np.cumsum(rng.normal(size=(40, 130)), axis=1) + rng.normal(size=(40, 130)):
        lower, upper = ahead(X, walk, 100)[1].predict_interval(X[100:], 0.8).T
        inside.append((lower < walk[100:]) & (walk[100:] < upper))
        widths.append(upper - lower)
    assert 0.72 < np.mean(inside) < 0.92
    assert np.all(np.diff(np.mean(widths, axis=0)) > 0)


@pytest.mark.parametrize("rate", [0.02, 0.3])
def test_probabilities_are_calibrated(rng, rate):
    X = frame(4000, "h", x=rng.normal(size=4000))
    odds = rate / (1 - rate) * np.exp(X["x"] + np.sin(np.arange(4000) * np.pi / 12))
    probability = (odds / (1 + odds)).to_numpy()
    model = ProspectiveClassifier().fit(X[:3000], (rng.random(4000) < probability)[:3000])
    predicted = model.predict_proba(X[3000:])[:, 1]
    assert predicted.mean() == pytest.approx(probability[3000:].mean(), rel=0.3)
    assert rms(predicted - probability[3000:]) < 0.6 * probability.std()


def crossed_labels(seed):
    x = np.random.default_rng(seed).random((4, 2000))
    return frame(2000, "h", **dict(zip("abcd", x, strict=True))), (x[0] > 0.5) ^ (x[1] > 0.3)


@pytest.mark.parametrize("seed", range(4))
def test_labels_that_trees_get_nearly_right_have_a_steady_level(seed):
    X, y = crossed_labels(seed)
    assert np.ptp(ProspectiveClassifier().fit(X, y).components(X)["level"]) < 1


@pytest.mark.parametrize("seed", range(4))
def test_a_late_step_is_followed_when_trees_are_nearly_certain(seed):
    X, y = crossed_labels(seed)
    y[1720:] = False
    chances = ProspectiveClassifier().fit(X[:1750], y[:1750]).predict_proba(X[1750:])[:, 0]
    assert -np.log(chances).mean() < 0.3


def test_an_effect_that_reversed_keeps_its_latest_sign(rng):
    X = frame(1200, "h", x=rng.normal(size=1200))
    mean = X["x"] * np.where(np.arange(1200) < 700, 2, -2)
    assert rms(ahead(X, rng.normal(mean), 1000)[0] - mean[1000:]) < 0.5


def test_weights_decide_between_two_rules(rng):
    X = frame(600, x=rng.normal(size=600))
    chosen = rng.random(600) < 0.3
    y = np.where(chosen, X["x"], -X["x"])
    for other in (0, 0.01):
        model = ProspectiveRegressor().fit(X, y, sample_weight=np.where(chosen, 1, other))
        assert rms(model.predict(X) - X["x"]) < 0.2


def test_a_rare_events_risk_factor_is_kept():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = frame(2600, "h", x=rng.normal(size=2600))
        y = rng.random(2600) < 1 / (1 + np.exp(4 - X["x"]))
        predicted = ProspectiveClassifier().fit(X[:2000], y[:2000]).predict_proba(X[2000:])[:, 1]
        assert spearmanr(predicted, X["x"][2000:]).statistic > 0.5


def test_an_effect_that_grows_steadily_goes_on_growing(rng):
    X = pd.DataFrame({"t": range(900), "x": rng.normal(size=900)})
    mean = X["x"] * X["t"] / 200
    assert rms(ahead(X, rng.normal(mean, 0.3), 600)[0] - mean[600:]) < 0.2


def test_one_telling_column_among_hundreds_is_found(rng):
    X = pd.DataFrame(rng.normal(size=(300, 400))).assign(t=range(300))
    assert rms(ahead(X, rng.normal(2 * X[7]), 200)[0] - 2 * X[7][200:]) < 0.5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "rule", [lambda k: 0 * k, lambda k: 0 * k + 3, lambda k: -k, lambda k: k % 7]
)
def test_data_without_noise_is_continued(rule):
    y = rule(np.arange(120.0))
    np.testing.assert_allclose(ahead(frame(120), y, 100)[0], y[100:], atol=0.1)


def test_the_manuals_example_runs():
    manual, names = (Path(__file__).parents[2] / "docs" / "model.md").read_text(), {}
    exec(manual.split("```python")[1].split("```")[0], names)
    assert names["ahead"]["prediction"][7:14].mean() == pytest.approx(174 * (1 + 0.8 / 7), rel=0.03)
    np.testing.assert_allclose(names["parts"].sum(axis="columns"), names["ahead"]["prediction"])


def test_many_columns_that_move_together_get_a_kernel_regression(rng, tmp_path):
    hidden = rng.normal(size=(1200, 3))
    X = pd.DataFrame(hidden @ rng.normal(size=(3, 200)) + rng.normal(size=(1200, 200)))
    X["t"] = np.arange(1200)
    y = (np.linalg.norm(hidden, axis=1) > 1.5) ^ (X["t"] % 6 < 3)
    save(ProspectiveClassifier().fit(X[:800], y[:800]), tmp_path / "model")
    assert load(tmp_path / "model").score(X[800:], y[800:]) > 0.88


def test_a_slope_that_is_noise_does_not_swamp_the_far_future():
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"t": np.r_[:60, 6000:6100], "x": rng.choice([-1.0, 1.0], 160)})
        y = (X["x"] > 0) ^ (rng.random(160) < 0.1)
        assert ProspectiveClassifier().fit(X[:60], y[:60]).score(X[60:], X["x"][60:] > 0) == 1
        assert rms(ahead(X, rng.normal(X["x"]), 60)[0] - X["x"][60:]) < 0.8


def test_sparse_sales_are_forecast_at_their_rate(rng):
    sold = (rng.random((8, 700)) < 0.03) * rng.poisson(15, (8, 700))
    forecasts = np.array([ahead(frame(700), y, 600)[0] for y in sold])
    assert forecasts.mean() == pytest.approx(sold[:, :600].mean(), rel=0.2)
    assert forecasts.max() < 5


def test_a_blank_is_information(rng):
    marked = rng.random(500) < 0.05
    X, mean = frame(500, mark=np.where(marked, 1, np.nan)), np.where(marked, 700, 50)
    assert rms(ahead(X, rng.poisson(mean), 400)[0] / mean[400:] - 1) < 0.05


def test_growth_that_has_slowed_has_its_ceiling_within_the_interval(rng):
    X, mean = frame(660), 1000 / (1 + np.exp(6 - np.arange(660) / 60))
    predicted, model = ahead(X, mean * rng.normal(1, 0.03, 660), 480)
    lower, upper = model.predict_interval(X[-1:])[0]
    assert predicted[-1] < 1200 and lower < 1000 < upper


def test_single_precision_changes_next_to_nothing(rng):
    X = frame(600, a=rng.normal(size=600), b=rng.normal(50, 9, 600))
    y = rng.normal(X["a"] * X["b"] / 20)
    single = X.astype({"a": np.float32, "b": np.float32})
    assert rms(ahead(X, y, 500)[0] - ahead(single, y, 500)[0]) < 0.05


def test_a_new_text_gets_the_rate_of_those_that_were_seen_once():
    rng = np.random.default_rng(0)
    for _ in range(4):
        written = rng.random(3000) < 0.5
        X = pd.DataFrame({"t": range(3000), "note": np.where(written, range(3000), None)})
        X["note"] = X["note"].map("no. {}".format, na_action="ignore")
        y = rng.random(3000) < np.where(written, 0.4, 0.05)
        got = ProspectiveClassifier().fit(X[:2500], y[:2500]).predict_proba(X[2500:])[:, 1]
        assert got[written[2500:]].mean() == pytest.approx(
            y[:2500][written[:2500]].mean(), abs=0.03
        )


def test_a_slow_response_to_a_feature_is_not_given_to_passing_slopes():
    rng, t = np.random.default_rng(0), pd.date_range("2022", periods=9000, freq="h")
    weather = lfilter([0.6], [1, -0.99], rng.normal(size=9000))
    warmth = rng.normal(weather + 5 * np.sin(np.arange(9000) / 1395) + 3 * np.sin(t.hour / 3.82))
    y = pd.Series(warmth).ewm(halflife=10).mean().to_numpy() ** 2 + 100 + rng.normal(size=9000)
    X = pd.DataFrame({"t": t, "warmth": warmth})
    got = ProspectiveRegressor().fit(X[:7000], y[:7000]).predict(X[7000:])
    assert np.sqrt(np.mean((got - y[7000:]) ** 2)) < 0.7 * y[7000:].std()


def test_time_costs_nothing_where_trees_explain_almost_all():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 3)), columns=list("abc"))
    X["t"], mean = pd.date_range("2022", periods=3000, freq="7h"), np.sin(2 * X["a"] * X["b"])
    errors = [
        np.std(ProspectiveRegressor(embedding=each).fit(X[:2000], y[:2000]).predict(X) - mean)
        for y in rng.normal(mean, 0.05, (3, 3000))
        for each in ("auto", "none")
    ]
    assert np.mean(errors[::2]) < 1.02 * np.mean(errors[1::2])


def test_intervals_are_wide_in_just_the_months_that_are_noisy():
    X = pd.DataFrame({"t": pd.date_range("2018", "2022-12-31")})
    spread = np.where(X["t"].dt.month.isin([2, 7]), 12, 3)
    y = np.random.default_rng(0).normal(0, spread)
    ends = ProspectiveRegressor().fit(X[:-365], y[:-365]).predict_interval(X[-365:])
    np.testing.assert_allclose(np.ptp(ends, axis=1) / 3.29, spread[-365:], rtol=0.25)


def test_a_noisy_season_gets_under_one_false_anniversary_on_average():
    days = pd.date_range("2020", periods=1096)
    t = days.to_numpy().astype("datetime64[s]").astype(float)
    points = Points(
        np.zeros((len(t), 0)), t, np.zeros(len(t), int), Timeline.fit(t, True), Holidays.of(None, t)
    )
    size, found = np.where(days.month.isin([4, 5, 6]), 5, 1), 0
    for seed in range(20):
        found += len(anniversaries(points, np.random.default_rng(seed).normal(0, size)[:, None]))
    assert found < 20


@pytest.mark.parametrize("variance", [0.1, 0.5, 2.0])
def test_an_uncertain_count_has_about_the_median_of_a_poisson_lognormal(rng, variance):
    draws = rng.poisson(200 * rng.lognormal(-variance / 2, variance**0.5, 100_000))
    f = Predictive(np.zeros(1), np.full(1, variance), np.zeros(1), np.zeros((1, 2)), np.zeros(1))
    quantiles = NegativeBinomial(1.0, 200.0, 1.0).quantiles(f, np.array([0.5, 0.95]))[0]
    assert quantiles == pytest.approx(np.quantile(draws, [0.5, 0.95]), rel=0.25)


@pytest.mark.parametrize("seed", range(5))
def test_a_plain_line_is_claimed_as_a_trend(seed):
    y = np.random.default_rng(seed).normal(np.arange(400) / 100)
    assert ProspectiveRegressor().fit(frame(400), y).finding_.trend_claimed
