# Target `quick`: a small version of each of the paper's studies, written to results/quick/.

quick:
  studies:
    sampling:
      seeds: 2
      cutoffs: {start: 40, stop: 400, step: 40}
      processes: [{kind: periodic, steps: 1000}]
      samplings: [homogeneous, poisson]
      learners: [mlp]
      figures: [{name: figure2, instant: true}]

    embeddings:
      seeds: 2
      cutoffs: [50, 250, 450]
      processes: [{kind: periodic, steps: 500}, linear]
      samplings: [{kind: homogeneous, rows_per_step: 2}]
      learners: [{kind: mlp, hidden: [8, 8], rate: 0.01}]
      embeddings: [none, fourier, monomial]
      figures: [{name: figure3}]

    online:
      seeds: 2
      cutoffs: {start: 200, stop: 3000, step: 200}
      processes: [{kind: periodic, steps: 4000}]
      learners: [online_mlp]
      figures: [{name: figure4}]

    forests:
      seeds: 2
      cutoffs: [150, 450, 950]
      processes:
        - {kind: periodic, period: 50, noise_columns: 5, steps: 2000}
        - {kind: markov_published, noise_columns: 2, steps: 2000}
      learners: [{kind: gbt, trees: 200}, {kind: mlp, embeddings: [fourier]}]
      figures: [{name: figure5}]

  foraging:
    seeds: 2
    steps: 2000
    world: {}
    agents: [prospective_time, {kind: planner, steps: 600}, random]
