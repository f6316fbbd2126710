"""Prospective ERM: cut the rows, fit the embedding, fit the learner, freeze both."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from forelearn.embeddings.base import Embedding
from forelearn.embeddings.categories import Categories
from forelearn.embeddings.none import NoTime
from forelearn.embeddings.scaled import Scaled
from forelearn.learners.base import Constant, Learner, Model, Past
from forelearn.rows import Array, Rows

# A learner gets at most this much at once, so that memory does not grow with the number of seeds.
MAX_PASTS = 2500
MAX_BYTES = 100e6
NEGLIGIBLE = 0.01


def embed(embedding: Embedding, X: Array, t: Array) -> Array:
    return np.ascontiguousarray(embedding.transform(X, t), dtype=np.float32)


@dataclass
class Predictor:
    """The frozen h(x, t)."""

    embedding: Embedding
    model: Model

    def predict(self, X: Array, t: Array) -> Array:
        """Return class probabilities, shaped (rows, classes), or values."""
        return self.model.predict(embed(self.embedding, X, t), t)

    def decide(self, X: Array, t: Array) -> Array:
        """Return the likeliest class, or the value."""
        return self.model.decide(embed(self.embedding, X, t), t)


Fitted = tuple[int, float, Predictor]
_Prepared = tuple[float, Embedding, Past]


@dataclass
class Method:
    """An embedding with a learner. Fitting changes neither."""

    embedding: Embedding
    learner: Learner
    recency: Callable[[Array], Array] | None = None
    scale_inputs: bool = False

    def fit(self, past: Rows, seed: int = 0, weight: Array | None = None) -> Predictor:
        """Fit on all of `past`. A `weight` for each row replaces the `recency`."""
        last = past.t[-1] if len(past) else 0
        cutoff = max(last + 1, np.nextafter(last, np.inf))  # Adding 1 leaves a huge float as it is.
        method = self if weight is None else replace(self, recency=lambda age: weight)
        [(_, _, predictor)] = method.fit_cutoffs([(seed, past)], [cutoff])
        return predictor

    def fit_cutoffs(
        self, sequences: Iterable[tuple[int, Rows]], cutoffs: Sequence[float]
    ) -> Iterator[Fitted]:
        """Yield (seed, cutoff, predictor) for each seed's rows and each cutoff, in that order."""
        pending: list[_Prepared] = []
        stream_bytes: dict[object, int] = {}
        held = 0
        for seed, rows in sequences:
            for cutoff, embedding, past in self._prepare(rows, seed, cutoffs):
                pending.append((cutoff, embedding, past))
                held += past.rows.X.nbytes - stream_bytes.get(past.stream, 0)
                stream_bytes[past.stream] = past.rows.X.nbytes
                if len(pending) >= MAX_PASTS or held >= MAX_BYTES:
                    yield from self._fit_together(pending)
                    pending, stream_bytes, held = [], {}, 0
        yield from self._fit_together(pending)

    def _prepare(self, rows: Rows, seed: int, cutoffs: Sequence[float]) -> Iterator[_Prepared]:
        template = self.embedding.for_inputs(rows.input_shape, ())
        as_numbered = self.learner.reads_categories and isinstance(template, NoTime)
        if self.scale_inputs and not (as_numbered and rows.categorical):
            template = Scaled(template, fill_missing=not self.learner.accepts_missing)
        if rows.categorical and not as_numbered:
            template = Categories(template, rows.categorical)
        if not template.learns:
            shared, stream = _embedded(template, rows.before(max(cutoffs))), object()
        for cutoff in cutoffs:
            if template.learns:
                seen = rows.before(cutoff)
                recent = self._non_negligible(seen, cutoff)
                embedding = deepcopy(template).fit(recent.X, recent.y, recent.t)
                past = Past(_embedded(embedding, seen), seed)
            else:
                embedding, past = template, Past(shared.before(cutoff), seed, stream=stream)
            yield cutoff, embedding, self._weighted(past, cutoff)

    def _non_negligible(self, rows: Rows, cutoff: float) -> Rows:
        """Drop the oldest rows if they hardly count, since an embedding takes no weights."""
        if self.recency is None or not len(rows):
            return rows
        weight = self.recency(cutoff - 1 - rows.t)
        faded = (weight.cumsum() < NEGLIGIBLE * weight.sum()) & (weight < weight.mean() / 10)
        return rows[(weight > 0) & ~faded]

    def _weighted(self, past: Past, cutoff: float) -> Past:
        if self.recency is None:
            return past
        weight = self.recency(cutoff - 1 - past.rows.t)
        kept = weight > 0
        scale = kept.sum() / weight.sum() if kept.any() else 1
        return Past(past.rows[kept], past.seed, weight[kept] * scale)

    def _fit_together(self, prepared: list[_Prepared]) -> Iterator[Fitted]:
        learnable = [
            past
            for _, _, past in prepared
            if len(past.rows) and (past.rows.X.shape[1] or self.learner.reads_time)
        ]
        fitted = self.learner.fit_many(learnable) if learnable else []
        models = dict(zip(learnable, fitted, strict=True))
        for cutoff, embedding, past in prepared:
            model = models[past] if past in models else Constant.fit(past.rows, past.weight)
            yield past.seed, cutoff, Predictor(embedding, model)


def _embedded(embedding: Embedding, rows: Rows) -> Rows:
    categorical = rows.categorical if isinstance(embedding, NoTime) else ()
    return replace(rows, X=embed(embedding, rows.X, rows.t), categorical=categorical)
