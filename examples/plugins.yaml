# ./run weekends --configfile examples/plugins.yaml
studies:
  weekends:
    seeds: 5
    cutoffs: [7, 14, 28, 56, 112]
    processes: [{kind: "examples/plugins.py:Weekend", steps: 500}]
    embeddings: [none, "examples/plugins.py:Weekday"]
    learners: ["examples/plugins.py:Nearest", cart]
