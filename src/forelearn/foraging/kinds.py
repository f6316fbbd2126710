"""Built-in worlds and agents by name. They are strings so that each job imports only its own."""

from collections.abc import Mapping
from typing import Any

WORLDS = {"track": "forelearn.foraging.world:World", "grid": "forelearn.foraging.grid:Grid"}

AGENTS = {
    "planner": "forelearn.foraging.planner.agent:Planner",
    "random": "forelearn.foraging.references:Random",
    "optimal": "forelearn.foraging.references:Optimal",
    "retrospective": "forelearn.foraging.actor_critic.agent:Retrospective",
    "prospective": "forelearn.foraging.actor_critic.agent:Prospective",
    "prospective_time": "forelearn.foraging.actor_critic.agent:ProspectiveTime",
    "actor_critic": "forelearn.foraging.actor_critic.agent:ActorCritic",
    "ppo": "forelearn.foraging.ppo:Ppo",
}

# The labels of the 2 x 2, by (loss, whether time is an input).
REPAIRED = {
    ("uniform", False): "repaired_uniform",
    ("prospective", False): "repaired_prospective",
    ("uniform", True): "repaired_uniform_time",
    ("prospective", True): "repaired_prospective_time",
}


def describe_world(ran: Mapping[str, Any]) -> str:
    """Name the world in a table's provenance, with whichever of slip, noise and regrowth it has."""
    target, given = ran.get("world_class", WORLDS["track"]), ran["world"]
    kind = {target: kind for kind, target in WORLDS.items()}.get(target, target.rpartition(":")[2])
    names = ["slip", "noise", "regrowth", *["depletion"] * bool(given.get("regrowth"))]
    return ", ".join([kind, *(f"{name} {given[name]}" for name in names if given.get(name))])
