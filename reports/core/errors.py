"""The one exception that users are meant to see."""


class InputError(ValueError):
    """Bad input or usage. The message names the cause and the way out; the command line exits with status 2."""


def printable(text: str) -> str:
    """Control characters written out, so that text from a file cannot steer a terminal. Newlines are kept."""
    return "".join(c if c.isprintable() or c in "\n\u00a0\u3000" else c.encode("unicode_escape").decode() for c in text)
