VERSION = "{suite}/{study}/versions/{version}/{table}.parquet"
TABLE = "{suite}/{study}/{table}.parquet"


rule aggregate:
    """Join a study's shards. Each config has its own version, so none is ever lost."""
    input:
        inputs_of(VERSION),
    output:
        VERSION,
    params:
        spec=spec_of(VERSION),
    log:
        "{suite}/logs/aggregate/{study}.{table}.{version}.log",
    message:
        "Joining {output[0]}"
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        JOB


rule publish:
    """Copy the present config's version to the table's fixed name."""
    input:
        inputs_of(TABLE),
    output:
        TABLE,
    params:
        spec=spec_of(TABLE),
    log:
        "{suite}/logs/publish/{study}.{table}.log",
    message:
        "Writing {output[0]}"
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        JOB
