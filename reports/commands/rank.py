"""rank."""

from argparse import ArgumentParser


def add_arguments(parser: ArgumentParser) -> None:
    pass


def run() -> None:
    raise NotImplementedError
