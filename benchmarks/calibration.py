"""Simulation-based calibration of the sampler that a fit chooses, on each model's demo.

    python -m benchmarks.calibration [DEMO…] [--replicates 300]

This is `ppl-compare study calibration` without its rows for the two named samplers, which take most of its time.
"""

import argparse
from collections import Counter

import numpy as np
from arviz_stats.base import array_stats

from reports import fitting
from reports.core.catalogue import MODELS
from reports.core.parameters import one_draw
from reports.studies import replicate_fits
from reports.studies.kinds.calibration import Calibration, fractional_ranks
from reports.studies.source import Source
from reports.studies.study_request import StudyRequest


def measure(name: str, replicates: int) -> list[str]:
    """The cells of one model's row. Its p-value is the least of its quantities', times their number."""
    source = Source.open(fitting.fit_both(*fitting.demo_model(name, only="mle")))
    study = Calibration(source, StudyRequest.checked("calibration", replicates=replicates))
    (n,) = study.sizes
    samplers: Counter[str] = Counter()
    ranks = []
    for index in range(replicates):
        rng = np.random.default_rng(index)
        truth = one_draw(study.truths, index)
        model = source.simulated(n, rng, truth)
        fit = replicate_fits.bayesian(model, replicate_fits.draw_seed(rng), "auto", study.prior_scales)
        if fit and fit.raw.sample and not fit.raw.sample.diagnostics.problems:
            samplers[fit.raw.sample.chains.sampler] += 1
            ranks.append(fractional_ranks(model, truth, fit, rng))
    columns = np.transpose(ranks)[[*source.estimated.values(), -1]]
    p_value = min(1.0, len(columns) * min(float(array_stats.uniformity_test(u)[0]) for u in columns))
    used = ", ".join(f"{sampler} {count}" for sampler, count in samplers.most_common())
    return [name, str(n), used, str(replicates - len(ranks)), str(len(columns)), f"{p_value:.2g}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", metavar="DEMO")
    parser.add_argument("--replicates", type=int, default=300)
    arguments = parser.parse_args()
    print("| Model | Rows | Samplers | Failures | Quantities | Adjusted p-value |\n" + "| --- " * 6 + "|")
    for name in arguments.models or MODELS:
        print("|", " | ".join(measure(name, arguments.replicates)), "|", flush=True)


if __name__ == "__main__":
    main()
