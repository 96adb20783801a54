"""The script that someone would write in place of `ppl-compare fit`: python -m benchmarks.peer_report MODEL CSV OUT."""

import json
import sys
from pathlib import Path

import arviz as az
import pandas as pd
import pymc as pm
import statsmodels.api as sm

from benchmarks import textbook


def main(name: str, path: str, out: Path) -> None:
    table = pd.read_csv(path)
    X, y = table.drop(columns="y").to_numpy(), table["y"].to_numpy()
    frequentist = (sm.OLS if name == "linear" else sm.Logit)(y, sm.add_constant(X)).fit(disp=0)
    with textbook.regression(name, X, y) as model:
        pm.find_MAP(progressbar=False)
        trace = textbook.sample(model)
        trace.update(pm.sample_prior_predictive(random_seed=1))
        pm.sample_posterior_predictive(trace, extend_inferencedata=True, progressbar=False, random_seed=1)
        pm.stats.compute_log_likelihood(trace, progressbar=False)
        pm.stats.compute_log_prior(trace, progressbar=False)
    out.mkdir(exist_ok=True)
    summaries = [frequentist.summary(), az.summary(trace), az.loo(trace), az.psense_summary(trace)]
    (out / "summary.txt").write_text("\n".join(map(str, summaries)))
    check = az.plot_ppc_dist if name == "linear" else az.plot_ppc_pava
    for i, plot in enumerate([az.plot_forest, az.plot_rank, check, az.plot_prior_posterior]):
        plot(trace, backend="matplotlib").savefig(out / f"{i}.svg")
    means = trace.posterior["slopes"].mean(("chain", "draw")).values
    print(json.dumps({"mle": frequentist.params[1:].tolist(), "mean": means.tolist()}))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
