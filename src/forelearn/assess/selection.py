"""Model selection: which of the compared models to deploy."""

from forelearn.assess.backtest import Backtest
from forelearn.assess.comparison import CANDIDATES, Diagnostics, Fold, refitted_losses
from forelearn.assess.metrics import METRICS, proper_metric
from forelearn.assess.uncertainty import significantly_lower

SIMPLER = {
    "recent": ("no_time", "constant"),
    "auto": ("no_time", "constant"),
    "no_time": ("constant",),
}
WINDOW_TOLERANCE = 0.25
"""Two training windows count as the same if their starts differ by this share of the length."""
DECISIVE_GAIN = 0.1
"""With this much less loss in the backtest, the model with time needs no significance test."""
STRONG_SERIAL_R2 = 0.25


def depends_on_time(diagnostics: Diagnostics) -> bool:
    autocorrelated = diagnostics.serial_r2 > STRONG_SERIAL_R2
    return bool(diagnostics.has_pattern or diagnostics.change or autocorrelated)


def folds_with_same_window(folds: list[Fold], diagnostics: Diagnostics) -> list[Fold]:
    """Return the folds in which `recent` began to train about where it would now."""
    if (start := diagnostics.recent_start) is None:
        return []
    tolerance = WINDOW_TOLERANCE * (diagnostics.n_train - start)
    return [
        fold for fold in folds if fold.recent_start and abs(fold.recent_start - start) <= tolerance
    ]


def _recent_stayed_ahead(fold: Fold, n_train: int, other: str, metric: str) -> bool:
    """Say whether `recent` did better on all later rows, and not only in the test window.

    If the change was really a season, dropping the old rows helps only until that season returns.
    """
    proper = proper_metric(METRICS[metric].classify)  # Under AUC, a row's loss involves later rows.
    recent_risk, other_risk = (
        fold.later_losses(proper, name)[: n_train - fold.start].mean() for name in ("recent", other)
    )
    return bool(recent_risk <= other_risk)


def select(folds: list[Fold], diagnostics: Diagnostics, metric: str) -> str:
    """Select from the in-sample diagnostics and the cross-validation."""

    def better(name: str, other: str, among: list[Fold] = folds) -> bool:
        losses, reference = (refitted_losses(among, metric, model) for model in (name, other))
        return significantly_lower(losses, reference)

    def no_worse(name: str, other: str, among: list[Fold] = folds) -> bool:
        losses, reference = (refitted_losses(among, metric, model) for model in (name, other))
        return bool(losses.mean() <= reference.mean())

    best = "auto" if depends_on_time(diagnostics) or better("auto", "no_time") else "no_time"
    if best == "no_time" and no_worse("constant", "no_time"):
        best = "constant"
    if tested := folds_with_same_window(folds, diagnostics):
        # The change is already significant, so the gain from `recent` need not be.
        won = no_worse("recent", best, tested) and _recent_stayed_ahead(
            tested[-1], diagnostics.n_train, best, metric
        )
        # After a change in a feature's effect, older rows inform only a cycle or a trend.
        outdated = diagnostics.changed_effect and not diagnostics.has_pattern
        if won or (outdated and not better(best, "recent", tested)):
            best = "recent"
    for simpler in SIMPLER.get(best, ()):
        overall = better(simpler, best) and no_worse(simpler, best, folds[-1:])
        if overall or better(simpler, best, folds[-1:]):
            best = simpler
    return best


def reselect(best: str, backtest: Backtest, last_fold: Fold, metric: str) -> str:
    """Return the backtest's winner in place of `best`, if the evidence for it is strong."""
    backtest.add(best)
    risks = {name: backtest.losses(metric, name).mean() for name in (best, *CANDIDATES)}
    winner = min(risks, key=risks.__getitem__)
    significant = backtest.significantly_better(metric, winner, best)
    if winner == "auto" and best != "recent":
        return winner if significant or risks[winner] < (1 - DECISIVE_GAIN) * risks[best] else best
    # One unpredictable change can dominate the backtest, so the winner must also lead lately.
    winner_risk, best_risk = (last_fold.test_losses(metric, name).mean() for name in (winner, best))
    return winner if significant and winner_risk <= best_risk else best
