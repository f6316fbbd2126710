"""Which losses and weightings of a named table a figure shows, and how it says so."""

import pandas as pd

from forelearn.summary import over_seeds

INSTANT = "Instantaneous risk"


def _loss_place(risks: pd.DataFrame) -> pd.Series:
    """Return the place of each row's loss among its task's, since tasks may have different ones."""
    return risks.groupby("task")["scored"].transform(lambda losses: pd.factorize(losses)[0])


def headline(risks: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of the first weighting, and of each task's first loss."""
    return risks[(risks["measure"] == risks["measure"].iloc[0]) & (_loss_place(risks) == 0)]


def at_last_cutoff(risks: pd.DataFrame) -> pd.DataFrame:
    return risks[risks["cutoff"] == risks.groupby("task")["cutoff"].transform("max")]


def summaries(risks: pd.DataFrame, instant: bool = False) -> list[pd.DataFrame]:
    """Summarise each loss and weighting, with an `axis` label that names whichever of them vary."""
    several_losses, several_weightings = risks[["scored", "measure"]].nunique() > 1

    def labelled(summary: pd.DataFrame, title: str, weighted: bool) -> pd.DataFrame:
        parts = [summary["scored"]] * several_losses + [summary["measure"]] * weighted
        named = parts[0].str.cat(parts[1:], sep=", ") if parts[1:] else parts[0] if parts else None
        return summary.assign(axis=title if named is None else f"{title}\n(" + named + ")")

    blocks = []
    weighted = bool(several_weightings or risks["measure"].iloc[0] != "uniform")
    for _, of_loss in risks.groupby(_loss_place(risks)):
        parts = [part for _, part in of_loss.groupby("measure", sort=False)]
        if instant:
            blocks.append(labelled(over_seeds(parts[0], "instant_risk"), INSTANT, weighted=False))
        blocks += [labelled(over_seeds(part), "Prospective risk", weighted) for part in parts]
    return blocks
