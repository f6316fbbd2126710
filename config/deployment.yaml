# Frozen against retrained, and predictions that change the data. docs/deployment.md has the results.

studies:
  refit:
    seeds: 10
    first_seed: 1000
    cutoffs: [600]
    processes:
      - {kind: periodic, period: 40, label_noise: 0.1, steps: 1600}
      - {kind: random_switch, switch: 0.005, label_noise: 0.1, steps: 1600}
      - {kind: hyperplane, speed: 0.25, label_noise: 0.1, steps: 1600}
    embeddings: [none, fourier]
    learners:
      - {kind: terms, label: default, embeddings: [none]}
      - {kind: mlp, rate: 0.03, embeddings: [fourier]}
      - kind: cart
        label: recent_cart
        depth: 3
        embeddings: [none]
        recency: {kind: window, sweep: {length: [5, 20, 80, 320]}}
        select: past
        refit: {sweep: {every: [2, 10, 50, 250], delay: [0, 10, 100]}}
    figures:
      - kind: refit
        caption: >-
          Frozen learners that have the time, beside a tree without it that is refitted on its
          latest rows. The tree's window is chosen on the past.

  feedback:
    seeds: 10
    first_seed: 1000
    cutoffs: [2000]
    processes: [{kind: feedback, steps: 6000, sweep: {strength: [-0.9, -0.6, -0.3, 0, 0.3, 0.6, 0.9]}}]
    embeddings: [none]
    learners:
      - {kind: cart, label: erm, depth: 3}
      - {kind: cart, label: repeated_erm, depth: 3, refit: {every: 100}}
      - performative
    figures:
      - x: strength
        caption: >-
          Predictions push a level along (positive strength) or against (negative) the class that
          they name. ERM and repeated retraining predict the likelier label, wherever that leads.
