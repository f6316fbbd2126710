"""Time the workflow beside a plain implementation: `python benchmarks/workflow.py [STUDY ...]`.

The workflow's CPU time counts Snakemake, every job and every import, from an empty folder to the
figures and the report. The plain side pays for no imports, files or figures.
"""

import json
import sys
import tempfile
from pathlib import Path

from plain_supervised import study_seconds
from processes import workflow_seconds
from studies import shipped_study
from threadpoolctl import threadpool_limits

STUDIES = ["sampling", "embeddings", "online", "forests"]


def jobs_of(folder, study):
    return json.loads(Path(folder, "results", study, "risks.usage.json").read_text()).values()


def main(names):
    print("| study | plain (CPU s) | workflow (CPU s) | ratio | largest job (MB) |")
    print("|---|--:|--:|--:|--:|")
    measured = []

    def show(name, plain, ours, peak):
        cells = f"{plain:.0f} | {ours:.1f} | {plain / ours:.1f} | {peak:.0f}"
        print(f"| {name} | {cells} |", flush=True)

    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        for name in names:
            ours = workflow_seconds(folder, name)
            plain = study_seconds(shipped_study(name))
            jobs = jobs_of(folder, name)
            measured.append((plain, ours, max(job["peak_mb"] for job in jobs)))
            show(name, *measured[-1])
    *seconds, peaks = zip(*measured, strict=True)
    show("together", *map(sum, seconds), max(peaks))


if __name__ == "__main__":
    main(sys.argv[1:] or STUDIES)
