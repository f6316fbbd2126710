rule evaluate:
    """Score the saved models under every weighting."""
    input:
        shard_inputs,
    output:
        CACHE / "risks/{task}/{shard}.parquet",
    params:
        spec=shard_spec,
    log:
        LOGS / "evaluate/{task}.{shard}.log",
    message:
        "Evaluating {wildcards.task} {wildcards.shard}"
    threads: 1
    resources:
        mem_mb=shard_memory,
        runtime=shard_minutes,
    conda:
        ENVIRONMENT
    shell:
        JOB
