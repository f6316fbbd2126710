"""Runs the workflow as a user would, in a scratch folder."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml

from forelearn.bench.config import read_config
from forelearn.bench.shipped import with_shipped

ROOT = Path(__file__).parents[1]
SHIPPED = sorted((ROOT / "config").glob("*.yaml"))
NEAREST = "examples/plugins.py:Nearest"
TINY = {
    "seeds": 2,
    "cutoffs": [10, 40],
    "processes": [{"kind": "periodic", "steps": 100}],
    "learners": [NEAREST],
    "embeddings": ["fourier"],
}


def read(override="{}"):
    return read_config(with_shipped(SHIPPED, yaml.safe_load(override)))


class Project:
    def __init__(self, folder, **study):
        self.folder, self.study = Path(folder), TINY | study
        shutil.copytree(ROOT / "examples", self.folder / "examples", dirs_exist_ok=True)
        self.table_path = self.folder / "results" / "tiny" / "risks.parquet"

    def command(self, *words):
        config = yaml.safe_dump({"studies": {"tiny": self.study}})
        (self.folder / "tiny.yaml").write_text(config)
        words = words or ["tiny"]
        return [sys.executable, "-m", "forelearn", "run", *words, "--configfile", "tiny.yaml"]

    def start(self, command, **variables):
        # A folder that holds a copy of the source runs that copy.
        paths = [str(self.folder / "src"), str(self.folder / "site-packages")]
        paths += [*filter(None, [os.environ.get("PYTHONPATH")])]
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, *words, fails=False):
        process = self.start(self.command(*words))
        output = process.communicate(timeout=600)[0]
        assert (process.returncode != 0) == fails, output
        return output

    def pending(self):
        """Return what a run would do, as its progress messages without their digests."""
        messages = re.findall(r"^Job \d+: (.*)", self.run("tiny", "--dry-run"), re.MULTILINE)
        return {re.sub(r"[./][0-9a-f]{12}", "", message) for message in messages}

    def table(self):
        return pd.read_parquet(self.table_path)

    def edit(self, name, line="EDITED = True"):
        with (self.folder / name).open("a") as file:
            file.write(f"\n{line}\n")
