"""The built-in agents by name. They are strings so that each job imports only its own."""

AGENTS = {
    "planner": "forelearn.foraging.planner.agent:Planner",
    "random": "forelearn.foraging.references:Random",
    "optimal": "forelearn.foraging.references:Optimal",
    "retrospective": "forelearn.foraging.actor_critic.agent:Retrospective",
    "prospective": "forelearn.foraging.actor_critic.agent:Prospective",
    "prospective_time": "forelearn.foraging.actor_critic.agent:ProspectiveTime",
    "actor_critic": "forelearn.foraging.actor_critic.agent:ActorCritic",
}
