"""Figure 2's training and scoring jobs beside the JAX loop: `python benchmarks/figure2.py`.

Both sides are charged for every process and import. The JAX loop needs the extra `benchmarks`.
"""

import tempfile
from pathlib import Path
from statistics import median

from processes import ONE_THREAD, job_seconds, python_seconds
from studies import shipped_study

from forelearn.bench.tasks import supervised_tasks

ROUNDS = 3
JAX_LOOP = Path(__file__).with_name("jax_loop.py")


def jobs_seconds(study):
    shard, seconds = f"seeds-0-{study.seeding.seeds - 1}", {"train": 0, "evaluate": 0}
    with tempfile.TemporaryDirectory() as cache:
        for combination in study.combinations:
            files = {}
            tasks = supervised_tasks(Path(cache), combination, study.weightings)
            for name, task in zip(("data", "models", "risks"), tasks, strict=True):
                files[name] = task.folder / (shard + task.suffix)
                spent = job_seconds(task.job, files, task.settings(shard))
                if task.job in seconds:
                    seconds[task.job] += spent
    return seconds


def main():
    study, rounds = shipped_study("sampling"), []
    for _ in range(ROUNDS):
        jobs = jobs_seconds(study)
        rounds.append(
            {
                "forelearn's jobs": sum(jobs.values()),
                "of which training": jobs["train"],
                "JAX, with XLA tuned": python_seconds(JAX_LOOP, environment=ONE_THREAD),
                "JAX as installed": python_seconds(JAX_LOOP, "--untuned", environment=ONE_THREAD),
            }
        )
    ours = median(each["forelearn's jobs"] for each in rounds)
    print("| | CPU s | forelearn's share |\n|---|--:|--:|")
    for name in rounds[0]:
        seconds = median(each[name] for each in rounds)
        print(f"| {name} | {seconds:.1f} | {f'{ours / seconds:.2f}' * ('JAX' in name)} |")


if __name__ == "__main__":
    main()
