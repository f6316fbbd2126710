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

# The repaired actor-critics' labels, by (loss, whether time is an input).
REPAIRED = {
    ("uniform", False): "repaired_uniform",
    ("prospective", False): "repaired_prospective",
    ("uniform", True): "repaired_uniform_time",
    ("prospective", True): "repaired_prospective_time",
}


def describe_world(settings: Mapping[str, Any]) -> str:
    """Name the world in a table's provenance, with whichever of slip, noise and regrowth it has."""
    target, world = settings.get("world_class", WORLDS["track"]), settings["world"]
    kind = {target: kind for kind, target in WORLDS.items()}.get(target, target.rpartition(":")[2])
    names = ["slip", "noise"]
    if world.get("regrowth"):
        names += ["regrowth", "depletion"]
    return ", ".join([kind, *(f"{name} {world[name]}" for name in names if world.get(name))])
