for target in checked.targets:

    rule:
        name:
            target
        default_target: target == "paper"
        input:
            files_of(target),


rule unknown_target:
    input:
        refuse_target,
    output:
        "{target,[^/.]+}",
    log:
        LOGS / "{target}.log",
