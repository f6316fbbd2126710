LIVES = "{agent}.{id}"


rule forage:
    """Let one agent live, on all of a shard's seeds together."""
    output:
        lives=CACHE / "lives" / LIVES / "{seeds}.lives.parquet",
        actions=CACHE / "lives" / LIVES / "{seeds}.actions.parquet",
    params:
        settings=task_settings,
    log:
        LOGS / "forage" / LIVES / "{seeds}.log",
    benchmark:
        CACHE / "lives" / LIVES / "{seeds}.tsv"
    message:
        "Foraging with {wildcards.agent} {wildcards.seeds}"
    threads: 1
    resources:
        mem_mb=task_memory,
        runtime=task_minutes,
    conda:
        environment
    shell:
        job("forage --lives {output.lives:q} --actions {output.actions:q}")


rule summarise_foraging:
    """Rank and compare the agents, as CSV and LaTeX."""
    input:
        lives="{suite}/{study}/lives.parquet",
    output:
        board=summary_file("leaderboard.csv"),
        summary=summary_file("summary.csv"),
        latex=summary_file("summary.tex"),
        comparisons=summary_file("comparisons.csv"),
    wildcard_constraints:
        study="foraging",
    params:
        settings=no_settings,
        source=source_of("summarise_foraging"),
    log:
        "{suite}/logs/summarise/{study}.log",
    message:
        "Summarising {input.lives}"
    localrule: True
    conda:
        environment
    shell:
        job(
            "summarise_foraging --lives {input.lives:q} --board {output.board:q}"
            " --summary {output.summary:q} --latex {output.latex:q}"
            " --comparisons {output.comparisons:q}"
        )
