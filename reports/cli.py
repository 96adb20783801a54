"""The command line. Exit status: 0 done; 1 `check` found a change; 2 bad input or usage; 130 interrupted."""

import argparse
import atexit
import errno
import gc
import io
import os
import re
import signal
import sys
import threading
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from reports.core.errors import InputError, printable

COMMANDS = ("demo", "fit", "ask", "predict", "figures", "rank", "study", "check")
GRACE = 1.5  # seconds that an interrupted command has to tidy up


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help.")


def build_parser() -> Parser:
    parser = Parser(
        prog="ppl-compare",
        description="Fit a model to your table twice, by maximum likelihood and by Bayesian inference, and see "
        "whether the answers agree, why they differ, and which to trust.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        command = import_module(f"reports.commands.{name}")
        summary = str(command.__doc__).splitlines()[0]
        subparser = commands.add_parser(
            name, help=summary, description=summary, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    return parser


class Interruption:
    """Ctrl-C. Libraries may swallow KeyboardInterrupt, or turn it into another error, so it is also remembered here."""

    def __init__(self) -> None:
        self.happened = self.announced = False

    def __call__(self, *_: object) -> None:
        if self.happened:
            self.leave()
        self.happened = True
        sys.unraisablehook = lambda _: None
        threading.excepthook = lambda _: None
        deadline = threading.Timer(GRACE, self.leave)
        deadline.daemon = True
        deadline.start()
        raise KeyboardInterrupt

    def announce(self) -> int:
        if not self.announced:
            self.announced = True
            show_cursor = "\r\x1b[K\x1b[?25h" if sys.stderr.isatty() else ""  # the progress bar hides it
            print(f"{show_cursor}ppl-compare: Interrupted.", file=sys.stderr, flush=True)
        return 130

    def leave(self) -> NoReturn:
        """Exit at once. That is safe at any moment, since every write is atomic."""
        os._exit(self.announce())


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status.

    `argv` is for calling it from another program, which is then not forked, and keeps its signal handlers and
    its garbage collector's settings.
    """
    interruption = Interruption()
    if argv is None:  # the libraries' objects live until exit, so searching them for garbage is time lost
        gc.set_threshold(1_000_000)
        atexit.register(gc.freeze)
    if argv is None and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interruption)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _run(argv)
    except BaseException as error:
        if interruption.happened or isinstance(error, KeyboardInterrupt):
            return interruption.announce()
        if not isinstance(error, InputError | MemoryError | OSError):
            raise
        message = "Out of memory; use fewer rows, columns or draws." if isinstance(error, MemoryError) else str(error)
        print(f"ppl-compare: {printable(message)}", file=sys.stderr)
        return 2
    if interruption.happened:
        return interruption.announce()
    interruption.announced = interruption.happened = True  # all is done, so Ctrl-C need only cut Python's exit short
    return status


def _as_values(words: Sequence[str]) -> list[str]:
    """The words, with a space after a question such as -beta[a]/beta[b], or argparse would take it for an option."""
    is_question = [words[0] == "ask" or previous == "--ask" for previous in ["", *words][: len(words)]]
    return [
        f"{word} " if asks and re.match(r"-[^-]", word) and word != "-h" else word
        for word, asks in zip(words, is_question, strict=True)
    ]


def _run(argv: Sequence[str] | None) -> int:
    arguments = vars(build_parser().parse_args(_as_values(sys.argv[1:] if argv is None else argv)))
    if "may_fork" in arguments:
        arguments["may_fork"] = argv is None
    status = 0
    try:
        status = arguments.pop("run")(**arguments) or 0
        print(end="", flush=True)
    except OSError as error:
        if error.errno in (errno.EPIPE, errno.ENOSPC) and argv is None:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try again as it exits
        if error.errno != errno.EPIPE:  # that one means only that the reader has gone, as after `| head`
            raise
    except SystemExit as stop:  # Rich's answer to the same is status 1, which here would mean a change
        if not isinstance(stop.__context__, BrokenPipeError):
            raise
    return status
