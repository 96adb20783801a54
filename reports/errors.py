"""The one exception that users are meant to see."""


class InputError(ValueError):
    """Bad input or usage. The message names the cause and the way out; the command line exits with status 2."""
