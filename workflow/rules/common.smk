import json
import re
import sys
from contextlib import suppress
from functools import cache, wraps

from forelearn.bench import start
from forelearn.bench.config import OWN_FIGURES, read_config
from forelearn.bench.entries import NAME
from forelearn.bench.fingerprint import SOURCE_ROOT, code_digest, content_digest
from forelearn.bench.job import function_of
from forelearn.bench.plan import Plan
from forelearn.bench.shipped import with_shipped
from forelearn.errors import InputError
from forelearn.files import atomic


def or_exit(function):
    """Report bad input as one message, which Snakemake would bury in a traceback."""

    @wraps(function)
    def reporting(*arguments):
        try:
            return function(*arguments)
        except InputError as error:
            sys.exit(f"forelearn: {error}")

    return reporting


# A workflow that imports this one as a module would skip `configfile:` lines.
SHIPPED = [
    workflow.source_path(f"../../config/{name}.yaml")
    for name in ("config", "frontier", "drift", "deployment", "images", "foraging", "real", "quick", "claims", "labels")
]
checked = or_exit(read_config)(with_shipped(SHIPPED, config, workflow.config_settings.config))
IS_MODULE = not workflow.modifier.is_main_snakefile()
CACHE = checked.cache
LOGS = checked.full.folder / "logs"
MB_FOR_CUDA = 6000

start.export_job_environment(checked.settings.accelerator)
USES_CONDA = any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)
CONDA_FILE = start.conda_environment() if USES_CONDA else None


wildcard_constraints:
    suite=re.escape(str(checked.full.folder)) + "(?:/quick)?",
    study=f"(?!quick/){NAME}",
    figure=NAME,
    table="risks|lives|actions|errors|forecasts",
    seeds=r"seeds-\d+-\d+",
    process=NAME,
    sampling=NAME,
    learner=NAME,
    embedding=NAME,
    agent=NAME,
    dataset=NAME,
    data_id="[0-9a-f]+",
    model_id="[0-9a-f]+",
    id="[0-9a-f]+",
    number=r"\d+",


@cache
def plan():
    # The targets are known only once all rules have been read.
    planned = or_exit(Plan)(checked, workflow.dag_settings.targets)
    # The quiet run's closing lines come from the plan, even when no job runs.
    logger.info(f"Results go to {checked.full.folder}.", extra={"plan": planned})
    return planned


def job(call):
    """Return the command that runs one function of `forelearn.bench.jobs`."""
    python = '"$FORELEARN_PYTHON" -P -m forelearn.bench.job'
    logged = f"{python} {call} <<<{{params.settings:q}} 2>&1 | tee {{log:q}} 2>&1"
    # If a job is killed, bash would print its whole command, settings and all.
    return f"({logged}) 2>/dev/null"


def no_settings(wildcards):
    return "{}"


def environment(wildcards):
    return CONDA_FILE


def start_run():
    or_exit(start.lock_results)(checked.full.folder)
    if workflow.non_local_exec:
        start.retry_preempted_jobs()
    for note in plan().notes():
        logger.warning(f"Left out: {note}.")


def files_of(target):
    return lambda wildcards: or_exit(plan().files)(target)


def redrawn_files(wildcards):
    return or_exit(plan().redrawn_files)()


def refuse_target(wildcards):
    allowed = ", ".join([*checked.targets, "figures"])
    sys.exit(f"forelearn: unknown target {wildcards.target!r}; allowed: {allowed}")


def source_of(job):
    """Snakemake's own triggers do not follow imports, so a job's source digest is a parameter."""
    return lambda wildcards: code_digest(function_of(job))


# Jobs on one shard of a task. The last digest in the folder's name identifies the task.


def task(wildcards):
    version = wildcards.get("id") or wildcards.get("model_id") or wildcards.data_id
    return claimed(or_exit(plan().task)(version))


@cache
def claimed(task):
    """Mark the task's folder as this config's, so that another config's pruning spares it."""
    name, text = start.owner_of(CACHE, workflow.config_settings)
    if workflow.is_main_process and not workflow.dryrun and not (task.folder / name).exists():
        with suppress(OSError), atomic(task.folder / name) as partial:
            partial.write_text(text)
    return task


def task_settings(wildcards):
    return json.dumps(task(wildcards).settings(wildcards.seeds))


def task_memory(wildcards, attempt):
    megabytes = task(wildcards).megabytes() + MB_FOR_CUDA * task_gpus(wildcards)
    return megabytes * 2 ** (attempt - 1)


def task_minutes(wildcards, attempt):
    return task(wildcards).minutes(wildcards.seeds) * attempt


def task_gpus(wildcards):
    return int(checked.settings.accelerator == "gpu" and task(wildcards).uses_accelerator)


# Jobs on whole tables.


def table(wildcards):
    return or_exit(plan().table)(wildcards.suite, wildcards.study, wildcards.table)


def unobtainable(wildcards):
    """Name an input that no rule makes, so that Snakemake takes the output on disk as given."""
    return f"{wildcards.suite}/{wildcards.study}/not-made-by-this-run"


def table_shards(wildcards):
    if table(wildcards).version.parent.name != wildcards.id:
        return unobtainable(wildcards)
    return table(wildcards).shards(table(wildcards).parts)


def table_settings(wildcards):
    return json.dumps(table(wildcards).settings())


def summary_file(name):
    return report(f"{{suite}}/{{study}}/{name}", category="Tables", subcategory="{study}")


def label_settings(wildcards):
    return json.dumps({"labels": checked.settings.labels})


def present_version(wildcards):
    if plan().redrawing:
        return {"version": unobtainable(wildcards)}
    found = table(wildcards)
    return {"version": str(found.version), "notice": str(found.notice), "shards": found.user_code_shards}


def study_of_figure(wildcards):
    return f"{wildcards.suite}/{plan().figure(wildcards.suite, wildcards.figure)[0]}/risks.parquet"


def figure_settings(wildcards):
    looks = {"labels": checked.settings.labels, "colours": checked.settings.colours}
    return json.dumps(plan().figure(wildcards.suite, wildcards.figure)[1] | looks)


def shown(wildcards):
    return or_exit(plan().shown)(wildcards.suite)


def shown_tables(wildcards):
    return shown(wildcards).tables


def shown_figures(wildcards):
    return shown(wildcards).figures


def report_settings(wildcards):
    return json.dumps({"notes": shown(wildcards).notes})


def claims_settings(wildcards):
    studies = [Path(path).parent.name for path in shown(wildcards).tables]
    return json.dumps({"claims": {s: checked.claims[s] for s in studies if s in checked.claims}})


def claims_of_suite(wildcards):
    return [f"{wildcards.suite}/claims.csv"] if Path(wildcards.suite) == checked.full.folder else []


def template_digests(wildcards):
    pages = ["bench/jobs/report.html.jinja", "figures/page.html.jinja"]
    return [content_digest(SOURCE_ROOT / "forelearn" / page) for page in pages]
