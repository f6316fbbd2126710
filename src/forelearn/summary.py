"""A table of risks, summarised over its seeds."""

import numpy as np
import pandas as pd

from forelearn.blocks import BLOCK_COLUMNS, margin
from forelearn.rows import Array

SETTLED_WITHIN = 0.05
TASK = ["process", "sampling"]
ENTRANT = ["learner", "embedding"]
CURVE = [*TASK, *ENTRANT, "weighting"]
MEASURES = ["risk", "instant_risk", "bayes_risk", "instant_bayes_risk", "chance_risk", "diverged"]
# Among more entrants than this, each is compared only with the first.
MAX_PAIRED = 20
# Replaces infinity, since a quantile between two infinite values would be NaN.
_WORST = 1e300


def curve_columns(risks: pd.DataFrame) -> list[str]:
    """Return the columns that tell curves apart: the labels, and any swept settings."""
    before_seed = risks.columns[: list(risks.columns).index("seed")]
    labels = [*CURVE, "loss"] if "loss" in risks else CURVE
    return [*labels, *(name for name in before_seed if name not in [*labels, "cutoff", *MEASURES])]


def on_one_table(risks: pd.DataFrame) -> pd.Series:
    """Mark the risks whose seeds share their rows, and which therefore come with blocks of time."""
    return risks.reindex(columns=BLOCK_COLUMNS[:1]).notna().any(axis=1)


def _margin(risks: pd.Series, blocks: pd.DataFrame) -> float:
    """Return the 95 % margin of error of the mean risk over seeds that share one table."""
    from scipy.special import stdtrit  # scipy.stats takes four times as long to import.

    seed_margin = stdtrit(risks.count() - 1, 0.975) * risks.sem()
    return float(np.hypot(margin(blocks.mean().to_numpy(float)), np.nan_to_num(seed_margin)))


def over_seeds(risks: pd.DataFrame, column: str = "risk") -> pd.DataFrame:
    """Return each curve's median and quartiles by cutoff, beside its reference levels.

    A diverged model ranks worst. A quantile that depends on it is infinite. On a table, whose seeds
    share their rows, `low` to `high` is a 95 % interval from blocks of time instead.

    Parameters
    ----------
    risks : DataFrame
        A study's table, from `read_results`.
    column : {"risk", "instant_risk"}, default "risk"

    Returns
    -------
    DataFrame
        The curve's labels, `cutoff`, `low`, `median`, `high`, `bayes`, `chance`, and the number
        of seeds that `diverged`.
    """
    ranked = risks.assign(**{column: risks[column].mask(risks["diverged"], _WORST)})
    groups = ranked.groupby([*curve_columns(risks), "cutoff"], sort=False, dropna=False)
    levels = {"low": 0.25, "median": 0.5, "high": 0.75}
    quantiles = pd.DataFrame({name: groups[column].quantile(q) for name, q in levels.items()})
    if on_one_table(risks).any():
        for index, (_, seeds) in enumerate(groups):
            if on_one_table(seeds).any():
                half_width = _margin(seeds["risk"].mask(seeds["diverged"]), seeds[BLOCK_COLUMNS])
                median = quantiles["median"].iloc[index]
                half_width = half_width if column == "risk" else np.nan
                quantiles.iloc[index] = (
                    np.maximum(median - half_width, 0),
                    median,
                    median + half_width,
                )
    return (
        quantiles.mask(quantiles > _WORST / 10, np.inf)
        .assign(
            bayes=groups[column.replace("risk", "bayes_risk")].median(),
            chance=groups["chance_risk"].median(),
            diverged=groups["diverged"].sum(),
        )
        .reset_index()
    )


def settling_time(cutoffs: Array, excess_risk: Array) -> float:
    """Return the first cutoff from which the risk stays within 0.05 of Bayes, or infinity.

    Parameters
    ----------
    cutoffs : array
        In rising order.
    excess_risk : array
        The median over seeds, less the Bayes risk, at each cutoff.

    Examples
    --------
    >>> import numpy as np
    >>> from forelearn.summary import settling_time
    >>> settling_time(np.array([50, 100, 200, 400]), np.array([0.04, 0.3, 0.02, 0.0]))
    200.0
    """
    # Rounding keeps a risk of exactly 1 / 20 from failing on floating-point noise.
    unsettled = np.flatnonzero(~(np.round(excess_risk, 9) <= SETTLED_WITHIN))
    first = unsettled[-1] + 1 if len(unsettled) else 0
    return float(cutoffs[first]) if first < len(cutoffs) else np.inf


def leaderboard(risks: pd.DataFrame) -> pd.DataFrame:
    """Return each curve's settling time and its last median risk, as in `leaderboard.csv`.

    Parameters
    ----------
    risks : DataFrame
        A study's table, from `read_results`.

    Returns
    -------
    DataFrame
        The curve's labels, `settling_time` (infinite for never, null without a Bayes risk),
        `last_cutoff`, `last_risk`, `bayes_risk`, and the number of models that `diverged`.
    """
    rows, keys = [], curve_columns(risks)
    for labels, curve in over_seeds(risks).groupby(keys, sort=False, dropna=False):
        curve = curve.sort_values("cutoff")
        excess = (curve["median"] - curve["bayes"]).to_numpy()
        known = curve["bayes"].notna().any()
        settles = settling_time(curve["cutoff"].to_numpy(), excess) if known else np.nan
        last = curve.iloc[-1]
        rows.append(
            (
                *labels,
                settles,
                last["cutoff"],
                last["median"],
                last["bayes"],
                curve["diverged"].sum(),
            )
        )
    measures = ["settling_time", "last_cutoff", "last_risk", "bayes_risk", "diverged"]
    return pd.DataFrame(rows, columns=[*keys, *measures])


def paired_comparisons(risks: pd.DataFrame, entrant: str, within: list[str]) -> pd.DataFrame:
    """Compare entrants at each cutoff, on the same seeds.

    Parameters
    ----------
    risks : DataFrame
        With columns `cutoff`, `seed` and `risk`.
    entrant : str
        The column that names the entrants.
    within : list of str
        The columns that name the groups in which they are compared. Losses are always kept apart.

    Returns
    -------
    DataFrame
        `difference` is the mean of the entrant's risk less its `rival`'s, and `low` to `high` is
        its 95 % interval: Student's over the seeds or, on a table, one from blocks of time.
        `seeds` counts those on which neither diverged.
    """
    from scipy.special import stdtrit

    pairs = []
    if "loss" in risks.columns[list(risks).index("seed") :] and "loss" not in [*within, entrant]:
        within = [*within, "loss"]
    for labels, group in risks.groupby(within, sort=False, dropna=False):
        names = group[entrant].unique()
        blocks = BLOCK_COLUMNS if on_one_table(group).any() else []
        wide = group.pivot(index=["cutoff", "seed"], columns=entrant, values=["risk", *blocks])
        wide = wide.swaplevel(axis=1)
        baselines = names if len(names) <= MAX_PAIRED else names[:1]
        for index, baseline in enumerate(baselines):
            for name in names[index + 1 :]:
                by_cutoff = (wide[name] - wide[baseline]).groupby("cutoff")
                pair = by_cutoff["risk"].agg(difference="mean", error="sem", seeds="count")
                pair["margin"] = stdtrit(pair["seeds"] - 1, 0.975) * pair["error"]
                if blocks:
                    pair["margin"] = [_margin(rows["risk"], rows[blocks]) for _, rows in by_cutoff]
                keys = dict(zip(within, labels, strict=True)) | {entrant: name, "rival": baseline}
                pairs.append(pair.reset_index().assign(**keys))
    columns = [*within, entrant, "rival", "cutoff", "difference", "low", "high", "seeds"]
    if not pairs:
        return pd.DataFrame(columns=columns)
    table = pd.concat(pairs, ignore_index=True)
    difference, half_width = table["difference"], table["margin"]
    return table.assign(low=difference - half_width, high=difference + half_width)[columns]
