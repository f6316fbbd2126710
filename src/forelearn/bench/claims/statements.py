"""Claims as the config states them, and as rows of `claims.csv`."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field
from pydantic_core import to_jsonable_python

from forelearn.bench.entries import check_choice, construct, read_entries, refuse
from forelearn.foraging.agent import Agent
from forelearn.foraging.kinds import AGENTS
from forelearn.foraging.world import World
from forelearn.kinds import KINDS
from forelearn.settings import Count, Whole, settings

ROLES = {
    "processes": "process",
    "samplings": "sampling",
    "learners": "learner",
    "embeddings": "embedding",
}


class Claim(NamedTuple):
    """A row of `claims.csv`."""

    claim: str
    published: str
    measured: str
    verdict: str


def judged(claim: str, published: str, measured: str, holds: bool) -> Claim:
    return Claim(claim, published, measured, "holds" if holds else "does not hold")


def unmeasured(claim: str, published: str, differing: list[str]) -> Claim:
    reason = f"other settings for {', '.join(differing)}" if differing else ""
    return Claim(claim, published, reason, "not measured")


@settings
class Claims:
    checks: tuple[Any, ...]
    source: str = ""
    given: dict[str, Any] | None = None
    """The settings that the claims assume. Under others they are not measured."""


@settings
class CurveCheck:
    """A claim about a learning curve: its settling time, or bounds on its risk."""

    curve: tuple[str, str, str, str]
    """The labels of its process, sampling, learner and embedding."""
    published: str = ""
    settles: tuple[Whole, Count] | None = None
    cutoff: Count | None = None
    """Where the bounds apply; by default at every cutoff from `since` on."""
    since: Whole = 0
    minus: tuple[str, str] | None = None
    """A learner and embedding whose risk is subtracted first."""
    at_least: float | None = None
    at_most: float | None = None

    def __post_init__(self) -> None:
        if (self.settles is None) == (self.at_least is None and self.at_most is None):
            raise ValueError("give either 'settles', or 'at_least' or 'at_most'")


@settings
class LifeCheck:
    """A claim about foraging agents."""

    claim: str
    test: Literal["final_gap", "gap_at", "best_gap", "beats", "optimal_from", "regret"]
    agents: Annotated[tuple[str, ...], Field(min_length=1)]
    published: str = "not in the paper"
    at_most: float = 0
    step: Count = 1

    def __post_init__(self) -> None:
        if self.test != "best_gap" and len(self.agents) != (2 if self.test == "beats" else 1):
            raise ValueError("'beats' takes two agents, 'best_gap' any number, and the rest one")


def read_claims(fields: object, key: str) -> dict[str, Any]:
    """Check one study's claims, and fill in every setting that they assume."""
    claims = construct(Claims, fields, key)
    foraging = key.endswith(".foraging")
    kind: Any = LifeCheck if foraging else CurveCheck
    checks = [construct(kind, c, f"{key}.checks[{i}]") for i, c in enumerate(claims.checks)]
    given: dict[str, Any] = {}
    for group, entries in (claims.given or {}).items():
        where = f"{key}.given.{group}"
        check_choice(group, ["world", "agents"] if foraging else ROLES, where)
        if group == "world":
            given[group] = to_jsonable_python(asdict(construct(World, entries, where)))
            continue
        if not isinstance(entries, list):
            raise refuse(where, f"expected a list of entries, got {entries!r}")
        kinds, base = (AGENTS, Agent) if foraging else (KINDS[ROLES[group]], object)
        parsed = read_entries(entries, where, kinds, base, ["steps"] if foraging else [])
        given[group] = {entry.label: entry.describe() | entry.options for entry in parsed}
    return {"source": claims.source, "given": given, "checks": list(map(asdict, checks))}


def differs(
    given: Mapping[str, Any], run_settings: Mapping[str, Any], group: str, label: str
) -> bool:
    """Return whether a table's entry has other settings than the claims assume."""
    assumed, actual = given.get(group, {}).get(label), run_settings[group].get(label)
    if not assumed or not actual:
        return False
    keys = ["target", "steps", "sweep", "recency", "refit"]
    # A setting that only one release has was at its default.
    shared = assumed["settings"].keys() & actual["settings"].keys()
    return any(assumed.get(key) != actual.get(key) for key in keys) or any(
        assumed["settings"][name] != actual["settings"][name] for name in shared
    )
