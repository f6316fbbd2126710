"""How the workflow's cost grows with the number of seeds: `python benchmarks/scaling.py`."""

import tempfile

from processes import workflow_seconds

from workflow import jobs_of


def run(seeds, *options):
    studies = f"studies={{sampling: {{seeds: {seeds}}}}}"
    with tempfile.TemporaryDirectory() as folder:
        seconds = workflow_seconds(folder, "sampling", *options, "--config", studies)
        peak = 0 if options else max(job["peak_mb"] for job in jobs_of(folder, "sampling"))
    return seconds, peak


if __name__ == "__main__":
    for seeds in (3, 30):
        print(
            "{} seeds: {:.0f} CPU s, largest job {:.0f} MB".format(seeds, *run(seeds)), flush=True
        )
    print(f"dry run of 1,000 seeds: {run(1000, '--dry-run')[0]:.1f} CPU s")
