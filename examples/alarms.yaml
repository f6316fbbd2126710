# ./run alarms --configfile examples/alarms.yaml
studies:
  alarms:
    seeds: 5
    cutoffs: [2000]
    processes: [{kind: "examples/alarms.py:Alarms", steps: 6000}]
    embeddings: [none]
    learners:
      - performative
      - {kind: cart, depth: 3}
      - {kind: cart, depth: 3, label: retrained, refit: {every: 200}}
