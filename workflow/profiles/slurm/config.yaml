# docs/cluster.md explains how to adapt this file.
executor: slurm
jobs: 200
scheduler: greedy
quiet: [host, reason]

# Each retry asks for more memory and time. It also covers pre-empted and cancelled jobs.
retries: 3
keep-going: true
rerun-incomplete: true
latency-wait: 30

# squeue works with or without accounting. Use sacct where MinJobAge is under five minutes.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10

# Jobs of a second or so share an allocation, and their resources add up.
groups:
  generate: data
  evaluate: scoring
group-components:
  data: 4
  scoring: 4

# default-resources:
#   slurm_partition: short
#   slurm_account: my_lab

# One GPU for each job that trains MLPs:
# config:
#   accelerator: gpu
