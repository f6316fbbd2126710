"""The error that the command line prints as one message, without a traceback."""


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause."""
