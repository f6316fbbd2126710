"""One curve of a study: its entries, how it is deployed, and the losses that score it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from forelearn.bench.entries import Entry, check_choice, check_distinct, read_entry, refuse
from forelearn.bench.wording import shown
from forelearn.losses import LOSSES
from forelearn.processes.performative import Performative
from forelearn.processes.sampling import Homogeneous
from forelearn.refitting import Refit
from forelearn.rows import Array

MAX_SPANS = 1_000_000


class Variant(NamedTuple):
    learner: Entry
    embedding: Entry
    recency: Entry | None


@dataclass(frozen=True)
class Combination:
    process: Entry
    sampling: Entry
    learner: Entry
    embedding: Entry
    recency: Entry | None
    refit: Entry | None
    cutoffs: Sequence[int]
    losses: Sequence[str]
    """None given means the default for its target."""
    alternatives: Sequence[Variant] = ()
    """Under `select: past`, the sweeps' other variants. Then no setting is a column."""
    choices: Sequence[str] = ()
    """The swept settings of this variant and of each alternative, as text."""

    @property
    def entries(self) -> dict[str, Entry | None]:
        roles = ["process", "sampling", "learner", "recency", "refit", "embedding"]
        return {role: getattr(self, role) for role in roles}

    def check_refit(self) -> None:
        if self.refit is None:
            return
        refit, steps = self.refit.instance, self.process.instance.steps
        if refit.delay >= (future := steps - self.cutoffs[-1]):
            problem = (
                f"no label would arrive in the {future} steps of {self.process.label!r} "
                f"after cutoff {self.cutoffs[-1]}; allowed: 0 to {future - 1}"
            )
            raise refuse(f"{self.refit.key}.delay", f"{refit.delay} is too long, since {problem}")
        if (count := sum(len(refit.starts(c, steps)) for c in self.cutoffs)) > MAX_SPANS:
            problem = f"{count:,} refits over all cutoffs; allowed: at most {MAX_SPANS:,}"
            raise refuse(f"{self.refit.key}.every", problem)

    def fits(self) -> Array:
        """Return the length of the past of each model that one seed needs."""
        if self.refit is None:
            return np.asarray(self.cutoffs)
        refit, process = self.refit.instance, self.process.instance
        starts = chain.from_iterable(refit.starts(c, process.steps) for c in self.cutoffs)
        ends = np.append(self.cutoffs, np.fromiter(starts, int) - refit.delay)
        return ends if isinstance(process, Performative) else np.unique(ends)


def read_refits(learner: Entry) -> Sequence[Entry | None]:
    """Return each schedule of a learner. Both settings are columns, swept or not."""
    key = f"{learner.key}.refit"
    if (given := learner.options.get("refit")) is None:
        return [None]
    if not isinstance(given, Mapping):
        raise refuse(key, f"expected {{every: STEPS, delay: STEPS}}, got {given!r}")
    entries = read_entry(
        {"kind": "refit", **given}, key, {"refit": "forelearn.refitting:Refit"}, Refit
    )
    fixed = {name: [value] for name, value in entries[0].plugin["settings"].items()}
    return [replace(entry, sweep=fixed | dict(entry.sweep)) for entry in entries]


def read_losses(process: Entry, default: object, study_key: str) -> Sequence[str]:
    owner = process.key if "losses" in process.options else study_key
    given, key = process.options.get("losses", default), f"{owner}.losses"
    if given is None:
        return ()
    if not isinstance(given, list | tuple) or not given:
        raise refuse(key, f"expected a list of some of: {', '.join(LOSSES)}")
    source = process.instance
    classes = getattr(source, "n_classes", None)
    classify = bool(source.rows(Homogeneous(), 0).n_classes if classes is None else classes)
    for name in given:
        check_choice(name, LOSSES, key)
        if LOSSES[name].classify != classify:
            target = "classes" if classify else "numbers"
            allowed = ", ".join(name for name, loss in LOSSES.items() if loss.classify == classify)
            problem = f"{name!r} does not suit {process.label!r}, whose targets are {target}"
            raise refuse(key, f"{problem}; allowed: {allowed}")
    check_distinct(given, key, "give each once")
    return list(given)


def selected(combinations: list[Combination]) -> list[Combination]:
    """Merge the variants of each learner that has `select: past`, and those of its embeddings."""
    groups: dict[object, list[Combination]] = defaultdict(list)
    for index, each in enumerate(combinations):
        if (select := each.learner.options.get("select")) is not None:
            check_choice(select, ["past"], f"{each.learner.key}.select")
        key = (each.process, each.sampling, each.learner.key, each.embedding.key, each.refit)
        groups[key if select else index].append(each)
    return [_merged(group) if len(group) > 1 else group[0] for group in groups.values()]


def _merged(group: list[Combination]) -> Combination:
    first, variants = (
        group[0],
        [Variant(each.learner, each.embedding, each.recency) for each in group],
    )
    return replace(
        first,
        learner=replace(first.learner, selects=True),
        embedding=replace(first.embedding, selects=True),
        recency=first.recency and replace(first.recency, selects=True),
        alternatives=variants[1:],
        choices=[
            ", ".join(
                f"{name} {shown(value)}"
                for entry in filter(None, variant)
                for name, value in entry.swept.items()
            )
            for variant in variants
        ],
    )
