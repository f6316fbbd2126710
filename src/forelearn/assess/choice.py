"""Which model to deploy."""

from forelearn.assess.backtest import Backtest
from forelearn.assess.metrics import METRICS, proper_metric
from forelearn.assess.trials import ALWAYS_TRIED, Signs, Trial, rolling
from forelearn.assess.uncertainty import beats

SIMPLER = {
    "recent": ("no_time", "constant"),
    "auto": ("no_time", "constant"),
    "no_time": ("constant",),
}
SAME_WINDOW = 0.25
PLAIN = 0.1
"""The model with time, given this much less loss in the backtest, is deployed even if by luck."""
QUICK_DRIFT = 0.25
"""The share of the errors' variance that the latest errors must foretell."""


def time_matters(signs: Signs) -> bool:
    return bool(signs.patterned or signs.change or signs.memory > QUICK_DRIFT)


def testing_window(trials: list[Trial], signs: Signs) -> list[Trial]:
    """Return the trials in which the recent rows began about where they would now."""
    if (start := signs.recent_start) is None:
        return []
    slack = SAME_WINDOW * (signs.known - start)
    return [
        each for each in trials if each.recent_start and abs(each.recent_start - start) <= slack
    ]


def window_lasted(trial: Trial, known: int, other: str, metric: str) -> bool:
    """Say whether the recent rows did better on all that followed, and not only on the next run.

    A change that was a season helps for a while, and then harms when the old rows come round again.
    """
    proper = proper_metric(METRICS[metric].classify)  # Under AUC, a row's loss involves later rows.
    ours, theirs = (trial.later(proper, name)[: known - trial.start] for name in ("recent", other))
    return bool(ours.mean() <= theirs.mean())


def choose(trials: list[Trial], signs: Signs, metric: str) -> str:
    """Choose from what the past shows, and from the trials."""

    def better(name: str, other: str, among: list[Trial] = trials) -> bool:
        return beats(rolling(among, metric, name), rolling(among, metric, other))

    def lower(name: str, other: str, among: list[Trial]) -> bool:
        losses, others = rolling(among, metric, name), rolling(among, metric, other)
        return bool(among and losses.mean() <= others.mean())

    best = "auto" if time_matters(signs) or better("auto", "no_time") else "no_time"
    if best == "no_time" and lower("constant", "no_time", trials):
        best = "constant"
    # The change is already sure, so the window need only have done better, and not clearly so.
    tested = testing_window(trials, signs)
    won = lower("recent", best, tested) and window_lasted(tested[-1], signs.known, best, metric)
    # Once a feature's effect has changed, the older rows can teach little but a cycle or a trend.
    outdated = signs.change and signs.change.feature is not None and not signs.patterned
    if won or (tested and outdated and not better(best, "recent", tested)):
        best = "recent"
    for simpler in SIMPLER.get(best, ()):
        overall = better(simpler, best) and lower(simpler, best, trials[-1:])
        if overall or better(simpler, best, trials[-1:]):
            best = simpler
    return best


def reconsidered(best: str, backtest: Backtest, latest: Trial, metric: str) -> str:
    """Return the backtest's best in place of the comparison's, if it was plainly better."""
    backtest.add(best)
    risks = {name: backtest.losses(metric, name).mean() for name in (best, *ALWAYS_TRIED)}
    lowest = min(risks, key=risks.__getitem__)
    sure = backtest.beats(metric, lowest, best)
    if lowest == "auto" and best != "recent":
        return lowest if sure or risks[lowest] < (1 - PLAIN) * risks[best] else best
    # A change that no model foresaw may decide the backtest, though only some have followed it.
    lasts = latest.on_run(metric, lowest).mean() <= latest.on_run(metric, best).mean()
    return lowest if sure and lasts else best
