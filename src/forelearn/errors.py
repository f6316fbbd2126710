"""Errors that the command line prints as one message, without a traceback."""

import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

INTERRUPTED = 130
_on_command_line = ContextVar("on_command_line", default=False)


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause."""


def option(name: str, value: object = None) -> str:
    """Format a parameter and an optional value for Python, or for the command line."""
    if not _on_command_line.get():
        return name if value is None else f"{name}={value!r}"
    flag = "--" + name.replace("_", "-")
    return flag if value is None else f"{flag} {shlex.quote(str(value))}"


@contextmanager
def command_line() -> Iterator[None]:
    """Have messages name options such as --time-format, rather than Python's parameters."""
    token = _on_command_line.set(True)
    try:
        yield
    finally:
        _on_command_line.reset(token)


def exit_status(command: Callable[[], int | None]) -> int:
    """Run a command, and turn its expected errors into a message and an exit status."""
    try:
        return command() or 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return 1  # The reader, such as `head`, has closed the pipe.
    except (InputError, OSError) as error:
        print(f"forelearn: {error}", file=sys.stderr)
        return 1
