rule aggregate:
    """Join a study's shards. Each config has its own version, so none is ever lost."""
    input:
        shards=table_shards,
    output:
        table="{suite}/{study}/versions/{id}/{table}.parquet",
        usage="{suite}/{study}/versions/{id}/{table}.usage.json",
    params:
        settings=table_settings,
    log:
        "{suite}/logs/aggregate/{study}.{table}.{id}.log",
    message:
        "Joining {output.table}"
    localrule: True
    conda:
        environment
    shell:
        job("aggregate --table {output.table:q} --usage {output.usage:q}")


rule fall_due:
    """Give notice that the table on disk is another config's. So `publish` runs even where
    Snakemake has no record of that table."""
    output:
        touch("{suite}/{study}/versions/{table}.{number}.due"),
    log:
        "{suite}/logs/publish/{study}.{table}.{number}.log",
    localrule: True


rule publish:
    """Copy the present config's version to the table's fixed name."""
    input:
        unpack(present_version),
    output:
        table=report("{suite}/{study}/{table}.parquet", category="Tables", subcategory="{study}"),
    params:
        settings=no_settings,
    log:
        "{suite}/logs/publish/{study}.{table}.log",
    message:
        "Writing {output.table}"
    localrule: True
    conda:
        environment
    shell:
        job("publish --version {input.version:q} --table {output.table:q}")


rule summarise:
    """Rank and compare a study's entrants, as CSV and LaTeX."""
    input:
        risks="{suite}/{study}/risks.parquet",
    output:
        board=summary_file("leaderboard.csv"),
        summary=summary_file("summary.csv"),
        latex=summary_file("summary.tex"),
        comparisons=summary_file("comparisons.csv"),
    wildcard_constraints:
        study=f"(?!(?:quick|real|foraging)/){NAME}",
    params:
        settings=label_settings,
        source=source_of("summarise"),
    log:
        "{suite}/logs/summarise/{study}.log",
    message:
        "Summarising {input.risks}"
    localrule: True
    conda:
        environment
    shell:
        job(
            "summarise --risks {input.risks:q} --board {output.board:q} --summary {output.summary:q}"
            " --latex {output.latex:q} --comparisons {output.comparisons:q}"
        )
