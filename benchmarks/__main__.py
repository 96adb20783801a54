"""Run each benchmark in a process of its own, and print a Markdown table of ratios and peak memory."""

import argparse
import json
import os
import platform
import sys
from importlib import import_module

from benchmarks.timing import Benchmark, run_process

MODULES = ("whole_process", "sampling", "regression_solvers", "density_solvers", "studies")


def main() -> None:
    known: dict[str, Benchmark] = {
        benchmark.name: benchmark for name in MODULES for benchmark in import_module(f"benchmarks.{name}").BENCHMARKS
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)} (default: all)")
    parser.add_argument("--here", action="store_true", help="run in this process and print JSON, as for a profiler")
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"no benchmark is called {unknown.pop()}")
    if options.here:
        for name in options.names or known:
            print(json.dumps(known[name].measure()))
        return

    print(f"{os.cpu_count()} cores, {platform.platform()}, Python {platform.python_version()}\n")
    print("| Work | Ours | Peer | Ratio | Goal | Peak memory, both | Notes |\n" + "| --- " * 7 + "|")
    for name in options.names or known:
        finished = run_process([sys.executable, "-m", "benchmarks", "--here", name])
        ours, peer, peer_name, note = json.loads(finished.output.splitlines()[-1])
        ratio, goal = peer / ours, known[name].goal
        cells = [known[name].work, f"{ours:.3g} s", f"{peer:.3g} s, {peer_name}", f"{ratio:.3g}×"]
        cells += [f"{goal:g}×" + (" **missed**" if ratio < goal else ""), f"{finished.peak / 1e9:.2f} GB", note]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
