"""Jobs skip what libraries import and we never call, and lose nothing by it."""

import subprocess
import sys

import pytest

START = "import sys; from forelearn import imports; imports.skip_unused_imports()\n"
FIT = """
import numpy as np
from forelearn.learners import {0}, Past
from forelearn.rows import Rows

X = np.random.default_rng(0).standard_normal((64, 64), np.float32)
rows = Rows(X, (X[:, 0] > 0) * 1, np.arange(64), 2, input_shape=(1, 8, 8))
print({0}({1}).fit(Past(rows)).predict(X, rows.t).tolist())
"""


def output_of(program):
    return subprocess.check_output([sys.executable, "-c", program], text=True)


@pytest.mark.parametrize(
    ("learner", "setting", "skipped"),
    [
        ("Mlp", "epochs=2", {"torchmetrics", "torch._dynamo", "torch._refs", "scipy.linalg"}),
        ("BoostedTrees", "trees=2", {"sklearn", "torch"}),
        ("Cnn", "epochs=1", {"torchmetrics"}),
    ],
)
def test_a_learner_gives_the_same_answers_without_them(learner, setting, skipped):
    program = FIT.format(learner, setting)
    check = f"assert not {skipped} & sys.modules.keys()"
    assert output_of(START + program + check) == output_of(program)


def test_what_was_skipped_still_imports():
    program = "import seaborn; assert 'scipy' not in sys.modules; import scipy.special"
    assert output_of(f"{START}{program}; print(scipy.special.expit(0))") == "0.5\n"


def test_a_library_that_needs_what_was_hidden_loads_in_full(tmp_path):
    (tmp_path / "needy").mkdir()
    (tmp_path / "needy" / "__init__.py").write_text(
        "from needy.first import *; import needy.second"
    )
    (tmp_path / "needy" / "first.py").write_text("import colorsys")
    (tmp_path / "needy" / "second.py").write_text("from colorsys import ONE_THIRD")
    program = f"""
sys.path.append({str(tmp_path)!r})
imports.UNUSED["needy"] = {{"colorsys": imports.SimpleNamespace()}}
import needy
print(needy.colorsys.ONE_THIRD * 3)"""
    assert output_of(START + program) == "1.0\n"
