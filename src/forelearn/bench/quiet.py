"""Snakemake on a terminal: a progress bar and a few lines, in place of its log.

`forelearn run` starts this module with Snakemake's arguments. It is also the logger plug-in.
"""

import contextlib
import io
import logging
import os
import re
import signal
import sys
import time
from collections import deque
from pathlib import Path
from typing import Any

from snakemake.cli import args_to_api, parse_args
from snakemake.exceptions import print_exception
from snakemake.logging import logger
from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry

from forelearn.bench.closing import closing_lines, shown_path
from forelearn.bench.progress import Progress
from forelearn.bench.wording import counted
from forelearn.errors import INTERRUPTED, exit_status
lazy from forelearn.bench.plan import Plan

# With any of these options, Snakemake's own account is what the user asked for.
ABOUT_THE_LOG = (
    *("dryrun", "verbose", "printshellcmds", "logger", "show_failed_logs", "debug", "debug_dag"),
    *("touch", "immediate_submit"),
)
QUIET_IN_PROFILES = {"HOST", "REASON"}
LINES_OF_A_FAILURE, LINES_OF_A_MESSAGE, JOBS_WITH_MESSAGES = 12, 3, 8
# Their logs are notes for the user, such as which models diverged.
RULES_WITH_NOTES = {"aggregate", "publish"}


class Run:
    """Turns Snakemake's events into what the terminal shows."""

    def __init__(self) -> None:
        self.home = self.folder = Path.cwd()
        """Where the user is, and where --directory has the workflow run."""
        self.began = time.monotonic()
        self.executing = self.interrupted = False
        self.plan: Plan | None = None
        self.full_log: Path | None = None
        self.bar: Progress | None = None
        self.running: dict[int, Any] = {}
        self.failed: dict[int, str] = {}
        self.errors: list[str] = []
        self.said: set[str] = set()
        self.with_messages = 0

    def handle(self, record: Any, text: str) -> None:
        event = getattr(record, "event", None)
        if hasattr(record, "plan"):
            self.plan = record.plan
        elif event == LogEvent.WORKFLOW_STARTED:
            self._begin()
        elif not self.executing:  # As for --dag or --report, or an error in the Snakefile.
            if not text.startswith("Assuming unrestricted shared filesystem"):
                print(text, file=sys.stderr)
        elif event == LogEvent.RUN_INFO:
            self.bar = Progress(record.stats["total"])
        elif event == LogEvent.JOB_INFO:
            self._start(record)
        elif event == LogEvent.JOB_FINISHED:
            self._finish(record.job_id)
        elif event == LogEvent.JOB_ERROR:
            self._fail(record)
        elif record.levelno >= logging.ERROR:
            self.errors.append(text)  # A failed job's log says it better.
        elif record.levelno >= logging.WARNING:
            self._say_once(text)

    def interrupt(self, *_: object) -> None:
        self.interrupted = True
        raise KeyboardInterrupt

    def ending(self, succeeded: bool, whole: bool) -> list[str]:
        """Return the last lines. A run that is not `whole` was told to stop before the report."""
        log = [f"Snakemake's log is {self._shown(self.full_log)}"] if self.full_log else []
        done = f"{self.bar.done} of {counted(self.bar.total, 'job')}" if self.bar else "no job"
        if self.interrupted:
            return [f"Interrupted after {done}. The same command goes on from there."]
        if not succeeded:
            failures = f", as {len(self.failed)} failed" if self.failed else ""
            return [*([] if self.failed else self.errors), f"Stopped after {done}{failures}.", *log]
        notes = [f"Left out: {note}." for note in self.plan.notes()] if self.plan else []
        lines = [note for note in notes if note not in self.said]
        if self.with_messages > JOBS_WITH_MESSAGES:
            lines += [
                f"{counted(self.with_messages - JOBS_WITH_MESSAGES, 'more job')} left messages."
            ]
        results = closing_lines(self.plan, self.home) if self.plan and whole else []
        if not self.bar:
            return [*lines, "Everything is up to date.", *results]
        minutes, seconds = divmod(round(time.monotonic() - self.began), 60)
        took = f"{minutes} min " * bool(minutes) + f"{seconds} s"
        return [*lines, f"Ran {counted(self.bar.total, 'job')} in {took}.", *log, *results]

    def _begin(self) -> None:
        self.executing, self.folder = True, Path.cwd()
        for handler in logger.handlers:
            if isinstance(handler, logging.FileHandler):
                self.full_log = Path(handler.baseFilename)
        # Jobs repeat their logs on standard output, which would break the bar.
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 1)

    def _start(self, job: Any) -> None:
        self.running[job.jobid] = job
        if name := self.failed.pop(job.jobid, None):
            self._say(f"Trying again: {name}")
        self._show_running()

    def _finish(self, number: int) -> None:
        job = self.running.pop(number)
        if self.bar:
            self.bar.done += 1
        self._show_running()
        for log in job.log if job.rule_name != "write_report" else ():
            if job.rule_name in RULES_WITH_NOTES:
                for line in _tail(self.folder / log, LINES_OF_A_FAILURE):
                    self._say_once(line)
            elif lines := _tail(self.folder / log, LINES_OF_A_MESSAGE):
                self.with_messages += 1
                if self.with_messages <= JOBS_WITH_MESSAGES:
                    self._say(f"{job_name(job)}:", *_indented(lines), self._log_line(log))

    def _fail(self, error: Any) -> None:
        # Snakemake reports each failure again at the end.
        if self.interrupted or not (job := self.running.pop(error.jobid, None)):
            return
        self.failed[job.jobid] = job_name(job)
        cause = [line for log in job.log for line in _tail(self.folder / log, LINES_OF_A_FAILURE)]
        cause += (error.rule_msg or "").splitlines()  # The cluster's word, such as TIMEOUT.
        if not cause:
            cause = _without_command(self.errors[-1] if self.errors else "").splitlines()
        self._say(f"Failed: {job_name(job)}", *_indented(cause), *map(self._log_line, error.log))
        self._show_running()

    def _show_running(self) -> None:
        if self.bar:
            self.bar.running = [job_name(job) for job in self.running.values() if job.rule_msg]

    def _log_line(self, log: str) -> str:
        return f"  Its log is {self._shown(self.folder / log)}"

    def _shown(self, path: Path) -> str:
        return shown_path(path, self.home)

    def _say(self, *lines: str) -> None:
        Progress.say("\n".join(lines))

    def _say_once(self, text: str) -> None:
        if text not in self.said:
            self.said.add(text)
            self._say(text)


def job_name(job: Any) -> str:
    """Name a job as its rule's message does, without digests and file names' punctuation."""
    words, labels = job.rule_msg or job.rule_name, job.wildcards
    if "process" in labels:
        method = "{learner} + {embedding} on " * ("learner" in labels)
        words = f"{words.split()[0]} {method}{{process}} ({{sampling}}) {{seeds}}".format(**labels)
    words = re.sub(r"/versions/[0-9a-f]+", "", words)
    words = re.sub(r" seeds-(\d+)-\1$", r", seed \1", words)
    return re.sub(r" seeds-(\d+)-(\d+)$", r", seeds \1 to \2", words)


def _without_command(error: str) -> str:
    if status := re.search(r"(returned non-zero exit status \d+|died with .*)\.?\s*$", error):
        return f"It wrote nothing and {status[1]}. Was it killed for lack of memory?"
    return error


def _tail(log: Path, count: int) -> list[str]:
    try:
        with log.open(errors="replace") as file:
            return [line.rstrip() for line in deque(filter(str.strip, file), count)]
    except OSError:
        return []


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


class LogHandler(LogHandlerBase):
    """Snakemake makes this itself, so the run that it feeds is an attribute of the class."""

    run: Run
    writes_to_stream = has_filter = True
    writes_to_file = has_formatter = needs_rulegraph = False

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self.run.handle(record, self.format(record))
        except Exception:  # It would end Snakemake's logging thread, and hide any later failure.
            self.handleError(record)


def _read_arguments() -> tuple[Any, Any]:
    """Parse as Snakemake does, less its note on the profile and its pages of usage."""
    said = io.StringIO()
    try:
        with contextlib.redirect_stderr(said):
            return parse_args(None)
    except SystemExit as stop:
        if stop.code:
            print("forelearn:", said.getvalue().rpartition(": error: ")[2].strip(), file=sys.stderr)
        raise


def main() -> int:
    parser, args = _read_arguments()
    quiet_flags = {each.name for each in args.quiet or ()} - QUIET_IN_PROFILES
    if quiet_flags or any(getattr(args, option) for option in ABOUT_THE_LOG):
        return int(not args_to_api(args, parser))

    LoggerPluginRegistry().register_plugin("forelearn", sys.modules[__name__])
    args.logger, run = ["forelearn"], Run()
    LogHandler.run, output = run, os.dup(1)
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, run.interrupt)
    succeeded = False
    try:
        with contextlib.suppress(KeyboardInterrupt):
            succeeded = args_to_api(args, parser)
    finally:
        os.dup2(output, 1)
        if run.bar:
            run.bar.close()
    if run.executing:
        with contextlib.chdir(run.folder):
            lines = run.ending(succeeded, whole=not (args.until or args.omit_from))
        print(*lines, sep="\n", file=sys.stdout if succeeded else sys.stderr, flush=True)
    return INTERRUPTED if run.interrupted else int(not succeeded)


if __name__ == "__main__":
    try:
        raise SystemExit(exit_status(main))
    except Exception as error:
        print_exception(error)
        raise SystemExit(1) from None
