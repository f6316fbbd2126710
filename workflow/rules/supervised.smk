# A folder's name ends in digests of the settings, source and libraries behind its files.
DATA = "{process}.{sampling}.{data_id}"
MODELS = "{process}.{sampling}.{learner}.{embedding}.{data_id}.{model_id}"
RISKS = "{process}.{sampling}.{learner}.{embedding}.{data_id}.{model_id}.{id}"


rule generate:
    """Draw one process under one sampling."""
    output:
        data=CACHE / "data" / DATA / "{seeds}.parquet",
    params:
        settings=task_settings,
    log:
        LOGS / "generate" / DATA / "{seeds}.log",
    benchmark:
        CACHE / "data" / DATA / "{seeds}.tsv"
    message:
        "Generating {wildcards.process}.{wildcards.sampling} {wildcards.seeds}"
    threads: 1
    resources:
        mem_mb=task_memory,
        runtime=task_minutes,
    conda:
        environment
    shell:
        job("generate --data {output.data:q}")


rule train:
    """Fit one learner and embedding at every cutoff, with all its refits."""
    input:
        data=CACHE / "data" / DATA / "{seeds}.parquet",
    output:
        models=CACHE / "models" / MODELS / "{seeds}.pkl.zst",
    params:
        settings=task_settings,
    log:
        LOGS / "train" / MODELS / "{seeds}.log",
    benchmark:
        CACHE / "models" / MODELS / "{seeds}.tsv"
    message:
        "Training {wildcards.process}.{wildcards.sampling}.{wildcards.learner}.{wildcards.embedding} {wildcards.seeds}"
    threads: checked.settings.threads
    resources:
        mem_mb=task_memory,
        runtime=task_minutes,
        gpu=task_gpus,
    conda:
        environment
    shell:
        job("train --data {input.data:q} --models {output.models:q}")


rule evaluate:
    """Score the saved models under every loss and weighting."""
    input:
        data=CACHE / "data" / DATA / "{seeds}.parquet",
        models=CACHE / "models" / MODELS / "{seeds}.pkl.zst",
    output:
        risks=CACHE / "risks" / RISKS / "{seeds}.parquet",
    params:
        settings=task_settings,
    log:
        LOGS / "evaluate" / RISKS / "{seeds}.log",
    benchmark:
        CACHE / "risks" / RISKS / "{seeds}.tsv"
    message:
        "Evaluating {wildcards.process}.{wildcards.sampling}.{wildcards.learner}.{wildcards.embedding} {wildcards.seeds}"
    threads: 1
    resources:
        mem_mb=task_memory,
        runtime=task_minutes,
    conda:
        environment
    shell:
        job("evaluate --data {input.data:q} --models {input.models:q} --risks {output.risks:q}")
