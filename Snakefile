# Targets: paper (the default), quick, all, figures, foraging, and each study by its name.
# config/README.md explains the config, and docs/architecture.md how the rules fit together.


configfile: Path(workflow.basedir, "config", "config.yaml")
configfile: Path(workflow.basedir, "config", "frontier.yaml")
configfile: Path(workflow.basedir, "config", "foraging.yaml")
configfile: Path(workflow.basedir, "config", "quick.yaml")


include: "workflow/rules/common.smk"
include: "workflow/rules/targets.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/foraging.smk"
include: "workflow/rules/tables.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/report.smk"


rule paper:
    default_target: True
    input:
        files_of("paper"),


onstart:
    start_run()
