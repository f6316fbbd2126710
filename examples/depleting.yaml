# ./run foraging --configfile examples/depleting.yaml
results: results/depleting
foraging:
  seeds: 5
  steps: 6000
  world: {slip: 0.1, regrowth: 8, depletion: 0.25, noise: 1}
  agents: [planner, {kind: actor_critic, steps: 100000}, ppo, random, optimal]
