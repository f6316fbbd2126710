FIGURE = "{suite}/figures/{figure}.png"


rule draw:
    """Draw one figure as PNG and PDF."""
    input:
        inputs_of(FIGURE),
    output:
        FIGURE,
        "{suite}/figures/{figure}.pdf",
    params:
        spec=spec_of(FIGURE),
    log:
        "{suite}/logs/draw/{figure}.log",
    message:
        "Drawing {output[0]}"
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        JOB


rule figures:
    """Redraw everything from the tables on disk. It has no inputs, so it can never train."""
    params:
        spec=redrawing_spec,
    log:
        LOGS / "figures.log",
    message:
        "Redrawing from the summary tables"
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        JOB
