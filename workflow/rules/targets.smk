for target in checked.targets[1:]:  # The first, `paper`, is in the Snakefile.

    rule:
        name:
            target
        input:
            files_of(target),


rule unknown_target:
    input:
        refuse_target,
    output:
        "{target,[^/.]+}",
    log:
        LOGS / "{target}.log",
