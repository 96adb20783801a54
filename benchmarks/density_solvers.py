"""The generative classifiers and the Gaussian mixture beside scikit-learn."""

import numpy as np
from numpy.testing import assert_allclose
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB

from benchmarks.timing import Benchmark, Measurement, best_time
from mle_reference import bayes_classifier, gaussian_mixture, naive_bayes
from mle_reference.numerics.arrays import Codes, Matrix


def clusters(rows: int, columns: int, classes: int) -> tuple[Matrix, Codes]:
    """Overlapping normal classes of unequal size and shape."""
    rng = np.random.default_rng(0)
    roots = np.eye(columns) + rng.normal(size=(classes, columns, columns)) / (2 * np.sqrt(columns))
    truth = bayes_classifier.Params(
        rng.dirichlet(np.full(classes, 10)), rng.normal(size=(classes, columns)), roots @ roots.swapaxes(1, 2)
    )
    return bayes_classifier.simulate(truth, rows, rng)


def time_bayes_classifier(rows: int = 500_000, columns: int = 20, classes: int = 3) -> Measurement:
    X, y = clusters(rows, columns, classes)
    ours, params = best_time(lambda: bayes_classifier.fit(X, y), 5)
    times = {}
    for solver in ("svd", "eigen"):
        times[solver], peer = best_time(lambda s=solver: QuadraticDiscriminantAnalysis(solver=s).fit(X, y), 5)
        assert_allclose(bayes_classifier.class_probabilities(params, X[:1000]), peer.predict_proba(X[:1000]), atol=1e-3)
        assert_allclose(params.mu, peer.means_, atol=1e-10)
    fastest = min(times, key=times.__getitem__)
    return Measurement(ours, times[fastest], f"scikit-learn QuadraticDiscriminantAnalysis, {fastest}")


def time_naive_bayes(rows: int = 500_000, columns: int = 20, classes: int = 3) -> Measurement:
    X, y = clusters(rows, columns, classes)
    ours, params = best_time(lambda: naive_bayes.fit(X, y), 5)
    theirs, peer = best_time(lambda: GaussianNB(var_smoothing=0).fit(X, y), 5)
    assert_allclose(params.mu, peer.theta_, atol=1e-10)
    assert_allclose(params.sigma**2, peer.var_, rtol=1e-10)
    return Measurement(ours, theirs, "scikit-learn GaussianNB")


def time_gaussian_mixture(rows: int = 100_000, columns: int = 5, components: int = 4) -> Measurement:
    X, _ = clusters(rows, columns, components)
    ours, fit = best_time(lambda: gaussian_mixture.fit(X, components))
    model = GaussianMixture(components, n_init=10, tol=1e-8, reg_covar=0, max_iter=1000, random_state=0)
    theirs, peer = best_time(lambda: model.fit(X), 1)
    assert fit.params is not None
    lead = gaussian_mixture.log_likelihood(fit.params, X).sum() - peer.score_samples(X).sum()
    assert lead > -1e-6, f"scikit-learn's log-likelihood is higher by {-lead}"
    return Measurement(ours, theirs, "scikit-learn GaussianMixture, 10 starts", f"log-likelihood higher by {lead:.2g}")


BENCHMARKS = [
    Benchmark("bayes-classifier-fit", "bayes_classifier.fit, 500,000 × 20, 3 classes", 3, time_bayes_classifier),
    Benchmark("naive-bayes-fit", "naive_bayes.fit, 500,000 × 20, 3 classes", 3, time_naive_bayes),
    Benchmark("gaussian-mixture-fit", "gaussian_mixture.fit, 100,000 × 5, K = 4", 15, time_gaussian_mixture),
]
