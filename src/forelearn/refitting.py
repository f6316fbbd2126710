"""A method as it would be deployed: chosen on the past, and perhaps refitted as labels arrive."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from forelearn.fitting import Method, Predictor
from forelearn.processes.base import Process
from forelearn.processes.performative import Performative
from forelearn.rows import Rows
from forelearn.settings import Count, Whole, settings


@settings
class Refit:
    """From the cutoff on, a new model takes over once in `every` steps.

    A label from after the cutoff arrives `delay` steps late. The first model has the whole past.
    """

    every: Count
    delay: Whole = 0

    def starts(self, cutoff: int, steps: int) -> range:
        """Return the steps of the refits, from the first that has a label from after the cutoff."""
        return range(cutoff + self.every * (self.delay // self.every + 1), steps, self.every)


class Span(NamedTuple):
    """The steps from `start` to before `stop`, in the deployment that began at `cutoff`."""

    cutoff: int
    start: int
    stop: int
    known: int
    """Its model was fitted on the rows before this step."""


@dataclass
class Deployed(Predictor):
    """A predictor, the spans that it serves, and the index of its method among the candidates."""

    spans: list[Span]
    variant: int


def spans_of(refit: Refit | None, cutoff: int, rows: Rows, steps: int) -> list[Span]:
    """Cover the steps from the cutoff on. A span without rows gets no model of its own."""
    starts = np.array(refit.starts(cutoff, steps) if refit else (), dtype=int)
    used = np.diff(np.searchsorted(rows.t, starts), append=len(rows)) > 0
    edges = [cutoff, *starts[used].tolist(), steps]
    delay = refit.delay if refit else 0
    return [
        Span(cutoff, start, stop, max(cutoff, start - delay)) for start, stop in pairwise(edges)
    ]


def deploy(
    method: Method,
    refit: Refit | None,
    process: Process,
    rows: Rows,
    seed: int,
    cutoffs: Sequence[int],
    variant: int = 0,
) -> Iterator[tuple[int, int, Deployed]]:
    """Yield what `Method.fit_cutoffs` would, for every model that these deployments need."""
    if refit and isinstance(process, Performative):
        # Each model influences the rows from which the next one learns, so cutoffs share nothing.
        for cutoff in cutoffs:
            advance, history = process.rollout(seed, cutoff), rows.before(cutoff)
            for span in spans_of(refit, cutoff, rows, process.steps):
                [(_, _, fitted)] = method.fit_cutoffs([(seed, history)], [span.known])
                history = Rows.joined([history, advance(fitted, span.stop)])
                yield seed, span.known, Deployed(fitted.embedding, fitted.model, [span], variant)
        return
    served: dict[float, list[Span]] = defaultdict(list)
    for cutoff in cutoffs:
        for span in spans_of(refit, cutoff, rows, process.steps):
            served[span.known].append(span)
    for _, known, fitted in method.fit_cutoffs([(seed, rows)], sorted(served)):
        yield seed, int(known), Deployed(fitted.embedding, fitted.model, served[known], variant)
