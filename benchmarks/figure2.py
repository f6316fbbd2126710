"""Figure 2's whole target beside the JAX loop: `python benchmarks/figure2.py [SEEDS ...]`.

Both sides run on one core, and are charged for every process and import. The JAX loop needs the
extra `benchmarks`. Its time is linear in the seeds, so it is measured with one and with three.
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from processes import ONE_THREAD, python_seconds, workflow_seconds

JAX_LOOP = Path(__file__).with_name("jax_loop.py")


def jax_seconds(seeds, *options):
    return python_seconds(JAX_LOOP, seeds, *options, environment=ONE_THREAD)


def ours(seeds):
    """Return the CPU seconds in all, each rule's seconds on the clock, and the peak MB."""
    with tempfile.TemporaryDirectory() as folder:
        config = f"studies={{sampling: {{seeds: {seeds}}}}}"
        total = workflow_seconds(folder, "sampling", "--cores", "1", "--config", config)
        jobs = json.loads(Path(folder, "results/sampling/risks.usage.json").read_text())
    stages = Counter()
    for job in jobs.values():
        stages[job["stage"]] += job["seconds"]
    return total, stages, max(job["peak_mb"] for job in jobs.values())


def main(counts):
    # Which of the two is faster depends on the processor.
    one, options = min((jax_seconds(1, *options), options) for options in ([], ["--tuned"]))
    per_seed = (jax_seconds(3, *options) - one) / 2
    print("JAX", *options or ["as installed"])
    print("| seeds | JAX | forelearn | ratio | training | scoring | largest job (MB) |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    for seeds in counts:
        jax, (total, stages, peak) = one + per_seed * (seeds - 1), ours(seeds)
        parts = f"{stages['train']:.0f} | {stages['evaluate']:.0f} | {peak:.0f}"
        print(f"| {seeds} | {jax:.0f} | {total:.0f} | {total / jax:.2f} | {parts} |", flush=True)


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or [3, 30])
