"""Looking inside a finished study: one seed's rows, one cutoff's model, and what it found."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd
lazy from matplotlib.figure import Figure

from forelearn.bench.cache import read_dataset, read_models
from forelearn.bench.tasks import shard_seeds
from forelearn.embeddings.auto.finding import Finding
from forelearn.errors import InputError
from forelearn.fitting import Predictor
from forelearn.plugins import load_class
from forelearn.results import read_provenance
from forelearn.rows import Rows


@dataclass(frozen=True)
class Inside:
    """One seed and cutoff of one curve, as `look_inside` returns it.

    Attributes
    ----------
    past, future : Rows
        The rows before the cutoff, and those from it on.
    predictor : Predictor
        The frozen embedding and model.
    """

    past: Rows
    future: Rows
    predictor: Predictor

    @property
    def finding(self) -> Finding | None:
        """The periods and trend that `auto` or the default model found, if the curve has either."""
        return _finding(self.predictor)

    def plot_spectrum(self) -> Figure:
        """Draw the past's evidence for each period, with those that were found marked."""
        from forelearn.bench.figures.inside import spectrum

        return spectrum(self.past, self.finding)

    def plot_components(self) -> Figure:
        """Draw each term around the cutoff or, for a model without terms, each feature."""
        from forelearn.bench.figures.inside import components

        return components(self.past, self.future, self.predictor)

    def plot_losses(self) -> Figure:
        """Draw a network's training loss by epoch."""
        from forelearn.bench.figures.inside import losses

        if not hasattr(self.predictor.model, "losses"):
            raise InputError("only `cnn` and networks of your own keep a loss curve")
        return losses(self.predictor.model.losses)


def look_inside(study: str | Path, seed: int, cutoff: int, **labels: Any) -> Inside:
    """Load the rows and the model of one curve from the cache. Call it where the study ran.

    Parameters
    ----------
    study : str or Path
        The study's folder, such as "results/sampling".
    seed, cutoff : int
    **labels
        Values of the table's columns, as many as it takes to single out the curve.

    Raises
    ------
    InputError
        If no curve or several match, naming the choices, or if the cache lacks the model.
    """
    parts = _parts(Path(study), labels)
    if len(parts) > 1:
        curves = pd.DataFrame([part["labels"] for part in parts]).astype(str)
        raise InputError(f"{len(parts)} curves match; also give {_choices(curves, varying=True)}")
    [part] = parts
    for shard in _shards(part["train"], ".pkl.zst"):
        if seed in (seeds := shard_seeds(shard.name)):
            cutoffs = []
            for its_seed, its_cutoff, predictor in read_models(shard):
                spans = getattr(predictor, "spans", None)
                first = [s.cutoff for s in spans if s.start == s.cutoff] if spans else [its_cutoff]
                if its_seed == seed and cutoff in first:
                    data = part["generate"] / shard.name.replace(".pkl.zst", ".parquet")
                    rows = next(rows for each, rows in read_dataset(data, seeds) if each == seed)
                    return Inside(rows.before(cutoff), rows.since(cutoff), predictor)
                cutoffs += first * (its_seed == seed)
            raise InputError(
                f"no model has cutoff {cutoff}; they run from {min(cutoffs)} to {max(cutoffs)}"
            )
    raise InputError(f"the cache in {part['train']} has no model of seed {seed}")


def findings(study: str | Path, **labels: Any) -> pd.DataFrame:
    """Return a row for each period and trend that a study's models found, or for finding none."""
    rows = []
    for keys, predictor in _predictors(Path(study), labels):
        if finding := _finding(predictor):
            found = [{"found": "period", **asdict(period)} for period in finding.periods]
            found += [{"found": "trend", "claimed": finding.trend_claimed}] * finding.trend
            rows += [keys | each for each in found or [{"found": "nothing"}]]
    return pd.DataFrame(rows)


def loss_curves(study: str | Path, **labels: Any) -> pd.DataFrame:
    """Return the mean training `loss` of each `epoch`, for every network that kept it."""
    return pd.DataFrame(
        keys | {"epoch": epoch, "loss": loss}
        for keys, predictor in _predictors(Path(study), labels)
        for epoch, loss in enumerate(getattr(predictor.model, "losses", ()), start=1)
    )


def _finding(predictor: Predictor) -> Finding | None:
    embedding = predictor.embedding
    while hasattr(embedding, "inner"):
        embedding = embedding.inner
    return getattr(embedding, "finding_", None) or getattr(predictor.model, "finding_", None)


def _predictors(study: Path, labels: dict[str, Any]) -> Iterator[tuple[dict[str, Any], Predictor]]:
    provenance = read_provenance(study / "risks.parquet")
    for part in _parts(study, labels):
        # The cache may also hold other seeds, and the same ones in shards of another size.
        wanted = set(
            range(provenance["first_seed"], provenance["first_seed"] + provenance["seeds"])
        )
        for shard in _shards(part["train"], ".pkl.zst"):
            for seed, cutoff, predictor in read_models(shard):
                if seed in wanted:
                    yield part["labels"] | {"seed": seed, "cutoff": cutoff}, predictor
            wanted -= set(shard_seeds(shard.name))


def _parts(study: Path, labels: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the labels and cached folders of the curves that match."""
    provenance = read_provenance(study / "risks.parquet")
    if "parts" not in provenance:
        raise InputError(
            f"the table in {study} does not name its cached files; run the study again"
        )
    parts = [
        {"labels": part["labels"]} | {job: study / part[job] for job in ("generate", "train")}
        for part in provenance["parts"]
        if all(part["labels"].get(name) == value for name, value in labels.items())
    ]
    if not parts:
        curves = pd.DataFrame([part["labels"] for part in provenance["parts"]]).astype(str)
        raise InputError(f"no curve has {labels}; there are {_choices(curves, varying=False)}")
    for part in parts:
        # A user's file must define the models' classes before they unpickle.
        for role in ("learner", "embedding"):
            load_class(provenance["settings"][f"{role}s"][part["labels"][role]]["target"])
    return parts


def _shards(folder: Path, suffix: str) -> list[Path]:
    if not (shards := sorted(folder.glob(f"seeds-*{suffix}"))):
        raise InputError(f"{folder} is not in the cache; run the study here with --forcerun train")
    return shards


def _choices(curves: pd.DataFrame, varying: bool) -> str:
    shown = (name for name in curves if curves[name].nunique(dropna=False) > varying)
    return ", ".join(f"{name} ({', '.join(curves[name].dropna().unique())})" for name in shown)
