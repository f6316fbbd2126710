"""What a run shows on a terminal, as an emulator of one renders it."""

import contextlib
import os
import pty
import re
import signal
import subprocess
import termios
import time

import pyte
import pytest
from workflow_driver import Project

from forelearn.bench.closing import claim_lines

MISBEHAVING = """
import os, time
from pathlib import Path
from forelearn.learners import Learner

class Broken(Learner):
    def fit(self, past):
        raise ZeroDivisionError("the rate is zero")

class Killed(Learner):
    def fit(self, past):
        os.kill(os.getpid(), 9)

class Slow(Learner):
    def fit(self, past):
        Path("began").touch()
        time.sleep(300)
"""
CURVE = ["periodic", "homogeneous", "nearest", "fourier"]


class Terminal:
    def __init__(self, project, *words, columns=200, stdout=None):
        self.end, other_end = pty.openpty()
        termios.tcsetwinsize(other_end, (100 * bool(columns), columns))
        self.screen, self.raw = pyte.Screen(columns or 200, 100), b""
        self.process = subprocess.Popen(
            project.command(*words),
            cwd=project.folder,
            stdin=other_end,
            stdout=stdout or other_end,
            stderr=other_end,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        os.close(other_end)

    def lines(self):
        """Return what stays on the screen, once every process has let go of the terminal."""
        with contextlib.suppress(OSError):
            while chunk := os.read(self.end, 65536):
                self.raw += chunk
        os.close(self.end)
        self.status = self.process.wait()
        pyte.ByteStream(self.screen).feed(self.raw)
        return "\n".join(line.rstrip() for line in self.screen.display).strip("\n").splitlines()


def misbehaving(folder, *names):
    (folder / "bad.py").write_text(MISBEHAVING)
    return Project(folder, learners=[f"bad.py:{name}" for name in names])


def test_a_run_shows_a_bar_and_leaves_a_few_lines(tmp_path):
    project = Project(tmp_path)
    with (tmp_path / "examples" / "plugins.py").open("a") as file:
        file.write(
            "\n    def fit_many(self, pasts):"
            "\n        print('a word from the learner')"
            "\n        return super().fit_many(pasts)\n"
        )
    checks = f"[{{curve: {CURVE}, at_most: 1}}, {{curve: {CURVE}, at_least: 0.99}}]"
    words = ["tiny", "--config", f"claims={{tiny: {{checks: {checks}}}}}"]
    results = [
        "1 of 2 claims holds; see results/claims.csv",
        "  Does not hold: nearest + fourier on periodic (homogeneous) has risk at least 0.99"
        " at every cutoff",
        "The tables are in results/tiny",
        "The report is results/report.html",
    ]
    terminal = Terminal(project, *words)
    job, message, job_log, ran, full_log, *rest = terminal.lines()
    assert (terminal.status, rest) == (0, results)
    assert job == "Training nearest + fourier on periodic (homogeneous), seeds 0 to 1:"
    assert message == "    a word from the learner"
    assert "a word" in (tmp_path / job_log.split()[-1]).read_text()
    jobs = re.fullmatch(r"Ran (\d+) jobs in .* s\.", ran)[1]
    assert f"{jobs} of {jobs} steps" in (tmp_path / full_log.split()[-1]).read_text()
    assert len(set(re.findall(rf"\| (\d+)/{jobs} jobs", terminal.raw.decode()))) > 2
    assert b"\x1b" not in terminal.raw  # No colours and no hidden cursor, whatever NO_COLOR says.

    assert Terminal(project, *words).lines() == ["Everything is up to date.", *results]
    for option in "--full-log", "--dry-run":
        assert "Nothing to be done" in "".join(Terminal(project, *words, option).lines())
    assert "Nothing to be done" in project.run(*words)

    reader, writer = os.pipe()
    os.close(reader)
    assert Terminal(project, *words, stdout=writer).lines() == []


def test_a_failure_shows_the_job_its_cause_and_its_log(tmp_path):
    terminal = Terminal(
        misbehaving(tmp_path, "Broken", "Killed"), "tiny", "--keep-going", columns=0
    )
    lines = terminal.lines()
    assert terminal.status == 1
    assert len(lines) < 25 and "FORELEARN_PYTHON" not in "".join(lines)
    assert (
        lines.count("Failed: Training broken + fourier on periodic (homogeneous), seeds 0 to 1")
        == 1
    )
    cause = lines.index("    ZeroDivisionError: the rate is zero")
    assert "Traceback" in (tmp_path / lines[cause + 1].split()[-1]).read_text()
    assert any("killed for lack of memory" in line for line in lines)
    assert re.fullmatch(r"Stopped after \d of \d+ jobs, as 2 failed\.", lines[-2])


@pytest.mark.parametrize("options", [(), ("--full-log",)])
def test_ctrl_c_while_snakemake_loads_is_quiet(tmp_path, monkeypatch, options):
    library = tmp_path / "library"
    library.mkdir()
    (library / "snakemake.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    monkeypatch.setenv("PYTHONPATH", str(library))
    terminal = Terminal(Project(tmp_path), "tiny", *options)
    assert (terminal.lines(), terminal.status) == ([], 130)


def test_ctrl_c_leaves_one_line_and_no_job(tmp_path):
    terminal = Terminal(misbehaving(tmp_path, "Slow"), "tiny", "--cores", "1", columns=30)
    while not (tmp_path / "began").exists():
        assert terminal.process.poll() is None
        time.sleep(0.1)
    time.sleep(0.6)
    os.killpg(terminal.process.pid, signal.SIGINT)
    shown = "".join(terminal.lines()).replace(" ", "")
    assert re.fullmatch(r"Interruptedafter\dof\d+jobs\.Thesamecommandgoesonfromthere\.", shown)
    assert terminal.status == 130
    # A job that has ended stays listed, in state Z, until init collects it.
    listed = subprocess.check_output(["ps", "-Ao", "pgid=,stat="], text=True)
    assert not re.search(rf"^ *{terminal.process.pid} +[^Z ]", listed, re.MULTILINE)


@pytest.mark.parametrize(
    ("words", "status", "first"),
    [
        (["tiny", "--dag"], 0, "digraph snakemake_dag {"),
        (["tiny", "--config", "threads=0"], 1, "forelearn: config key 'threads'"),
        (["tiny", "--nonsense"], 2, "forelearn: unrecognized arguments: --nonsense"),
        (["results/tiny/nothing.txt"], 1, "No rule to produce results/tiny/nothing.txt"),
    ],
)
def test_snakemakes_answers_and_errors_reach_the_terminal(tmp_path, words, status, first):
    terminal = Terminal(Project(tmp_path), *words)
    assert any(line.startswith(first) for line in terminal.lines()[:3]), terminal.raw
    assert terminal.status == status


def test_many_failing_claims_are_counted_by_their_source(tmp_path):
    verdicts = ["holds"] * 3 + ["does not hold"] * 4 + ["not measured"]
    sources = ["Fig. 2: a"] * 2 + ["Fig. 7: b"] * 4 + ["c"] * 2
    rows = [f"{claim},,,{verdict}" for claim, verdict in zip(sources, verdicts, strict=True)]
    (tmp_path / "claims.csv").write_text("\n".join(["claim,published,measured,verdict", *rows]))
    assert claim_lines(tmp_path / "claims.csv", tmp_path) == [
        "3 of 8 claims hold, 1 not measured; see claims.csv",
        "  Those that do not: 3 of 4 on Fig. 7, 1 of 2 on your studies",
    ]
