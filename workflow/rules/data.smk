rule generate:
    """Draw one process under one sampling."""
    output:
        CACHE / "data/{task}/{shard}.parquet",
    params:
        spec=shard_spec,
    log:
        LOGS / "generate/{task}.{shard}.log",
    message:
        "Generating {wildcards.task} {wildcards.shard}"
    threads: 1
    resources:
        mem_mb=shard_memory,
        runtime=shard_minutes,
    conda:
        ENVIRONMENT
    shell:
        JOB
