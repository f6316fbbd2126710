rule train:
    """Fit one learner and embedding at every cutoff."""
    input:
        shard_inputs,
    output:
        CACHE / "models/{task}/{shard}.pkl.zst",
    params:
        spec=shard_spec,
    log:
        LOGS / "train/{task}.{shard}.log",
    message:
        "Training {wildcards.task} {wildcards.shard}"
    threads: checked.settings.threads
    resources:
        mem_mb=shard_memory,
        runtime=shard_minutes,
        gpu=shard_gpus,
    conda:
        ENVIRONMENT
    shell:
        JOB
