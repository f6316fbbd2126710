"""Which losses and weightings of a named table a figure shows, and their axis labels."""

import pandas as pd

from forelearn.summary import over_seeds

INSTANT = "Instantaneous risk"


def _loss_index(risks: pd.DataFrame) -> pd.Series:
    """Return the index of each row's loss among its task's, since tasks may have different ones."""
    return risks.groupby("task")["scored"].transform(lambda losses: pd.factorize(losses)[0])


def headline(risks: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of the first weighting, and of each task's first loss."""
    return risks[(risks["measure"] == risks["measure"].iloc[0]) & (_loss_index(risks) == 0)]


def at_last_cutoff(risks: pd.DataFrame) -> pd.DataFrame:
    return risks[risks["cutoff"] == risks.groupby("task")["cutoff"].transform("max")]


def summaries(risks: pd.DataFrame, instant: bool = False) -> list[pd.DataFrame]:
    """Summarise each loss and weighting, with an `axis` label that names whichever of them vary."""
    several_losses, several_weightings = risks[["scored", "measure"]].nunique() > 1

    def with_axis_label(summary: pd.DataFrame, title: str, weighted: bool) -> pd.DataFrame:
        if several_losses and weighted:
            detail = summary["scored"] + ", " + summary["measure"]
        elif several_losses or weighted:
            detail = summary["scored" if several_losses else "measure"]
        else:
            return summary.assign(axis=title)
        return summary.assign(axis=f"{title}\n(" + detail + ")")

    blocks = []
    weighted = bool(several_weightings or risks["measure"].iloc[0] != "uniform")
    for _, of_loss in risks.groupby(_loss_index(risks)):
        parts = [part for _, part in of_loss.groupby("measure", sort=False)]
        if instant:
            blocks.append(
                with_axis_label(over_seeds(parts[0], "instant_risk"), INSTANT, weighted=False)
            )
        blocks += [
            with_axis_label(over_seeds(part), "Prospective risk", weighted) for part in parts
        ]
    return blocks
