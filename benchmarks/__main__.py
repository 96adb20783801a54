"""Run each benchmark in a process of its own, and print a Markdown table of ratios and peak memory."""

import argparse
import json
import os
import platform
import sys
from importlib import import_module

from benchmarks.timing import run_process

GROUPS = (
    "whole_process",
    "budgets",
    "sampling",
    "regression_solvers",
    "density_solvers",
    "multilevel",
    "questions",
    "predictions",
    "studies",
)


def serve(group: str, name: str | None) -> None:
    """In a child process, so that this one stays small: list a group's benchmarks, or measure one."""
    known = {benchmark.name: benchmark for benchmark in import_module(f"benchmarks.{group}").BENCHMARKS}
    print(json.dumps(known[name].measure() if name else [benchmark[:3] for benchmark in known.values()]))


def ask(*words: str) -> tuple[list, int]:
    finished = run_process([sys.executable, "-m", "benchmarks", "--serve", *words])
    return json.loads(finished.output.splitlines()[-1]), finished.peak


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"rows, or groups ({', '.join(GROUPS)}); default: all")
    parser.add_argument("--serve", metavar="GROUP", help="measure the one row NAME in this process, as for a profiler")
    options = parser.parse_args()
    if options.serve:
        serve(options.serve, next(iter(options.names), None))
        return

    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| Name | Work | Ours | Peer | Ratio | Goal | Peak memory, both | Notes |\n" + "| --- " * 8 + "|")
    for group in GROUPS:
        for name, work, goal in ask(group)[0]:
            if options.names and not {name, group} & set(options.names):
                continue
            (ours, peer, peer_name, note), peak = ask(group, name)
            cells = [name, work, f"{ours:.3g} s", f"{peer:.3g} s, {peer_name}", f"{peer / ours:.3g}×"]
            cells += [f"{goal:g}×" + (" **missed**" if peer / ours < goal else ""), f"{peak / 1e9:.2f} GB", note]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
