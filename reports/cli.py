"""The command line. Exit status: 0 done; 1 `check` found a change; 2 bad input or usage; 130 interrupted."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from reports.errors import InputError, printable

COMMANDS = ("demo", "fit", "predict", "rank", "study", "check")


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


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = vars(build_parser().parse_args(argv))
        return arguments.pop("run")(**arguments) or 0
    except InputError as error:
        print(f"ppl-compare: {printable(str(error))}", file=sys.stderr)
        return 2
    except MemoryError:
        print("ppl-compare: Out of memory; use fewer rows, columns or draws.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("ppl-compare: Interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader has gone, as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
