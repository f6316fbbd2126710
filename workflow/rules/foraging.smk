rule forage:
    """Let one agent live, on all of a shard's seeds together."""
    output:
        CACHE / "lives/{task}/{shard}.lives.parquet",
        CACHE / "lives/{task}/{shard}.actions.parquet",
    params:
        spec=shard_spec,
    log:
        LOGS / "forage/{task}.{shard}.log",
    message:
        "Foraging with {wildcards.task} {wildcards.shard}"
    threads: 1
    resources:
        mem_mb=shard_memory,
        runtime=shard_minutes,
    conda:
        ENVIRONMENT
    shell:
        JOB
