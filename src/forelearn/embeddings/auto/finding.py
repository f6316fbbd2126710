"""What the searches for periods and for motions found, and its significance."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from forelearn.rows import Array


@dataclass
class FoundPeriod:
    length: float
    """In the units of t."""
    cycles: float
    """How many times the period fits into the past."""
    p_value: float
    """The probability of as good a fit at any of the periods searched, were there no cycle."""
    claimed: bool
    """Whether it is significant at p < 0.001. A period that is not is still used as a feature."""
    steady: bool = True
    """False if its length drifted during the past, so that it cannot be relied on for long."""

    def __str__(self) -> str:
        certainty = "" if self.claimed else ", tentative"
        certainty = certainty if self.steady else ", drifting, so it cannot be relied on"
        return (
            f"period {self.length:.6g} ({self.cycles:.1f} cycles seen, "
            f"p = {self.p_value:.1g}{certainty})"
        )


@dataclass
class Movement:
    """One part of a rule's motion."""

    kind: str
    """`turns`, `slides`, `stretches` or `shears`."""
    columns: list[Any]
    """Their positions or, from an estimator, their names. An image's are `down` and `across`."""
    rate: float
    """Per unit of t. A turn's is in degrees, from the first column towards the second, and a
    slide's in its column's unit. A stretch's is a growth rate. A shear's is the first column's
    slide for each unit of the second."""
    course: str
    """`goes on`, `speeds up`, `changed pace`, `slows`, `has stopped` or `swings`."""
    period: float | None = None
    """Of a swing."""
    label: Any = None
    """The class that moves, unless all do."""

    def named(self, names: Sequence[Any], units: Array, labels: Sequence[Any]) -> Movement:
        """Return it in the user's terms, given the `units` by which each column was scaled."""
        if isinstance(self.columns[0], str):
            return self
        first, last = units[self.columns[0]], units[self.columns[-1]]
        rate = self.rate * {"slides": first, "shears": first / last}.get(self.kind, 1)
        label = None if self.label is None else labels[self.label]
        return replace(
            self, columns=[names[k] for k in self.columns], rate=float(rate), label=label
        )

    def text(self, unit: float = 1.0, per: str = "unit of time") -> str:
        """Say what moves, at its rate for a `unit` of t that is called `per`."""
        names = [repr(name) if isinstance(name, str) else f"column {name}" for name in self.columns]
        rate, subject = self.rate * unit, " and ".join(names)
        stretch = "stretches" if len(names) == 1 else "stretch"
        what = {
            "turns": f"{subject} turn by {rate:.3g}°",
            "slides": f"{subject} slides by {rate:.3g}",
            "stretches": f"{subject} {stretch} by {100 * rate:.3g} %",
            "shears": f"{names[0]} slides by {rate:.3g} times {names[-1]}",
        }[self.kind]
        return f"{what} per {per}" + ("" if self.label is None else f" in class {self.label!r}")


@dataclass
class Finding:
    periods: list[FoundPeriod] = field(default_factory=list)
    trend: bool = False
    """Whether features that extrapolate a trend are in use."""
    trend_claimed: bool = False
    """Whether the trend is significant at p < 0.001."""
    too_little_history: bool = False
    motion: list[Movement] = field(default_factory=list)
    """How the rule moves, if it does."""

    def __str__(self) -> str:
        if self.too_little_history:
            return "too little history: time is ignored"
        parts = [str(period) for period in self.periods]
        if self.trend:
            parts.append("a trend" if self.trend_claimed else "a trend (tentative)")
        parts += [f"{part.text()} ({part.course})" for part in self.motion]
        return "; ".join(parts) or "no predictable change: time is ignored"
