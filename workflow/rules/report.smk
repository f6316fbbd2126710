LEADERBOARD = "{suite}/{study}/leaderboard.csv"
CLAIMS = "{suite}/claims.csv"
REPORT = "{suite}/report.html"


rule rank:
    """Rank a study's entrants by settling time."""
    input:
        inputs_of(LEADERBOARD),
    output:
        LEADERBOARD,
    params:
        spec=spec_of(LEADERBOARD),
    log:
        "{suite}/logs/rank/{study}.log",
    message:
        "Writing {output[0]}"
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        JOB


rule judge:
    """Test the published claims, and ours, against the tables."""
    input:
        inputs_of(CLAIMS),
    output:
        CLAIMS,
    params:
        spec=spec_of(CLAIMS),
    log:
        "{suite}/logs/judge.log",
    message:
        "Writing {output[0]}"
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        JOB


rule write_report:
    """Gather the claims, figures and run times on one page."""
    input:
        inputs_of(REPORT),
    output:
        REPORT,
    params:
        spec=spec_of(REPORT),
    log:
        "{suite}/logs/write_report.log",
    message:
        "Writing {output[0]}"
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        JOB
