"""Errors that the command line prints as one message, without a traceback."""

import sys
from collections.abc import Callable


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause."""


def exit_status(command: Callable[[], int | None]) -> int:
    try:
        return command() or 0
    except BrokenPipeError:
        return 1  # The reader, such as `head`, has seen enough.
    except (InputError, OSError) as error:
        print(f"forelearn: {error}", file=sys.stderr)
        return 1
