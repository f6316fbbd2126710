# The paper's supervised studies, and the grid. README.md in this folder explains every key.

paper: [sampling, embeddings, online, forests, foraging]

studies:
  sampling:
    seeds: 3
    cutoffs: {start: 20, stop: 499}
    processes: [{kind: periodic, period: 20, steps: 10000}]
    samplings: [homogeneous, poisson]
    learners: [{kind: mlp, hidden: [32], rate: 0.1}]
    embeddings: [none, fourier]
    figures:
      - name: figure2
        instant: true
        caption: >-
          With Fourier features of time an MLP learns the periodic process, whether each step has
          one row or a Poisson number of them. Without time it stays at chance.

  embeddings:
    seeds: 3
    cutoffs: {start: 50, stop: 450, step: 50}
    processes:
      - {kind: periodic, period: 20, steps: 500}
      - {kind: linear, steps: 500}
    samplings: [{kind: homogeneous, rows_per_step: 20}]
    learners: [{kind: mlp, hidden: [8, 8], rate: 0.01}]
    embeddings: [none, fourier, monomial]
    figures:
      - name: figure3
        caption: >-
          The embedding must suit the process. Fourier features fit a cycle, and monomials a drift.
          Both sequences end at step 500, so late cutoffs are scored on short futures.

  online:
    seeds: 3
    cutoffs: {start: 1, stop: 5000}
    processes: [{kind: periodic, period: 20, steps: 10000}]
    learners: [{kind: online_mlp, hidden: [32], rate: 0.01}]
    embeddings: [none, fourier]
    figures:
      - name: figure4
        caption: An MLP that sees each row once, frozen after every step.

  forests:
    seeds: 5
    cutoffs: {start: 50, stop: 1450, step: 100}
    processes:
      - {kind: periodic, period: 50, noise_columns: 5, steps: 3000}
      - {kind: markov_published, noise_columns: 2, steps: 5000}
    learners:
      - {kind: gbt, trees: 1000, depth: 3, rate: 0.1}
      - {kind: mlp, hidden: [32], rate: 0.1, embeddings: [fourier]}
    embeddings: [none, fourier]
    figures:
      - name: figure5
        caption: >-
          Boosted trees and an MLP on two processes with noise columns. The chain is that of the
          authors' code, in which task 3 never occurs. It is far easier than Figure 1(c)'s.

  grid:
    seeds: 3
    cutoffs: [100, 300, 900]
    processes:
      - {kind: iid, steps: 2000}
      - {kind: periodic, steps: 2000}
      - {kind: linear, steps: 2000}
      - {kind: markov, steps: 2000}
      - {kind: markov_published, steps: 2000}
    samplings: [homogeneous, poisson]
    learners: [mlp, online_mlp, gbt, cart, forest]
    embeddings: [none, fourier, monomial, auto]
    figures:
      - name: grid
        kind: heatmap
        caption: Each of the paper's learners with each embedding, on each process and sampling.
      - name: trees
        learners: [cart, forest, gbt]
        embeddings: [fourier]
        log_cutoffs: true
        caption: Prospective CART, forests and boosting, all with Fourier features.
