"""The errors that callers are meant to catch."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and is fit to show as it is."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the job that called it."""
