import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris
from sklearn.mixture import GaussianMixture
from statsmodels.tools.numdiff import approx_hess3

from mle_reference import gaussian_mixture, latent_class, mvnormal

pytestmark = pytest.mark.filterwarnings("error")

IRIS = load_iris().data
# Velocities of 82 galaxies in km/s (Postman, Huchra and Geller 1986), as in R's MASS
VELOCITIES = """
    9172 9350 9483 9558 9775 10227 10406 16084 16170 18419 18552 18600 18927 19052 19070 19330 19343 19349 19440
    19473 19529 19541 19547 19663 19846 19856 19863 19914 19918 19973 19989 20166 20175 20179 20196 20215 20221
    20415 20629 20795 20821 20846 20875 20986 21137 21492 21701 21814 21921 21960 22185 22209 22242 22249 22314
    22374 22495 22746 22747 22888 22914 23206 23241 23263 23484 23538 23542 23666 23706 23711 24129 24285 24289
    24366 24717 24990 25633 26690 26995 32065 32789 34279
"""
GALAXIES = np.array(VELOCITIES.split(), dtype=float) / 1000
# Seven pathologists' ratings of 118 slides (Agresti 2002), as pattern:count
RATINGS = """
    0000000:34 0000100:2 0100000:6 0100001:1 0100100:4 0100101:5 1000000:2 1010101:1 1100000:2 1100001:1 1100100:2
    1100101:7 1100111:1 1101001:1 1101101:2 1101111:3 1110101:13 1110111:5 1111101:10 1111111:16
"""
SLIDES = np.array([[int(rating) for rating in entry[:7]] for entry in RATINGS.split()])
COUNTS = np.array([int(entry[8:]) for entry in RATINGS.split()])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def numerical_standard_errors(log_likelihood, at):
    return np.sqrt(np.diag(np.linalg.inv(-approx_hess3(at, log_likelihood, epsilon=2e-5))))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("X", "components"), [(GALAXIES[:, None], 3), (IRIS, 3)], ids=["galaxies", "iris"])
def test_gaussian_optimum_matches_scikit_learn(X, components, seed):
    peer = GaussianMixture(components, n_init=5, tol=1e-12, max_iter=1000, reg_covar=0, random_state=0).fit(X)
    fit, order = gaussian_mixture.fit(X, components, seed=seed), peer.means_[:, 0].argsort()
    assert fit.converged
    assert_allclose(gaussian_mixture.log_likelihood(fit.params, X), peer.score_samples(X), atol=1e-4)
    assert_allclose(gaussian_mixture.responsibilities(fit.params, X), peer.predict_proba(X)[:, order], atol=1e-4)
    assert_allclose([fit.log_likelihood, fit.history[-1], fit.optima[0].log_likelihood], peer.score(X) * len(X))


@pytest.mark.parametrize("seed", range(4))
def test_four_galaxy_components_keep_the_three_distant_rows(seed):
    fit = gaussian_mixture.fit(GALAXIES, 4, seed=seed)
    assert_allclose(fit.params.weight[[0, 3]] * 82, [7, 3], atol=0.01)
    assert fit.log_likelihood > gaussian_mixture.fit(GALAXIES, 4, starts=200).log_likelihood - 1e-6


def test_one_component_is_the_normal_fit():
    fit = gaussian_mixture.fit(IRIS, 1)
    assert_allclose(fit.params.cov[0], mvnormal.fit(IRIS).cov)
    assert_allclose(gaussian_mixture.intervals(fit.params, IRIS)["mu"].se[0], IRIS.std(axis=0) / np.sqrt(150))


def test_units_and_origin_change_nothing_else():
    X, unit, origin = np.round(IRIS * 10), np.array([1e-9, 1, -1e9, 1]), np.array([0, 1e12, 0, -7])
    plain, moved = gaussian_mixture.fit(X, 3), gaussian_mixture.fit(X * unit + origin, 3)
    assert_allclose(moved.log_likelihood, plain.log_likelihood)
    assert_allclose(moved.params.cov / np.outer(unit, unit), plain.params.cov, rtol=1e-4)


@pytest.mark.parametrize(
    ("rows", "size", "mean", "sd"), [(200, 30, 0.5, 1e-2), (200, 30, 5, 1e-9), (200, 4, 20, 1e-3), (30_000, 5, 20, 1)]
)
def test_a_real_tight_or_small_cluster_is_kept(rng, rows, size, mean, sd):
    cluster = rng.normal(mean, sd, size)
    params = gaussian_mixture.fit(np.r_[rng.normal(size=rows), cluster], 2).params
    assert_allclose(params.mu[1], cluster.mean(), atol=sd)
    assert_allclose(np.sqrt(params.cov[1]), cluster.std(), rtol=0.3)


@pytest.mark.parametrize(("n", "d", "decimals"), [(100, 1, 9), (100, 1, 1), (100, 1, 0), (60, 2, 9), (40, 4, 9)])
def test_bic_prefers_one_component_for_normal_samples(rng, n, d, decimals):
    for _ in range(8):
        X = rng.normal(size=(n, d)).round(decimals)
        one, two = (gaussian_mixture.fit(X, components) for components in (1, 2))
        assert two.params is None or two.log_likelihood - one.log_likelihood < (d + 1) * (d + 2) / 4 * np.log(n)


def test_a_repeated_value_leaves_no_estimate(rng):
    fit = gaussian_mixture.fit(np.r_[np.full(30, 0.1), rng.normal(50, 8, 90)], 2, starts=40)
    assert (fit.params, fit.converged, fit.optima, fit.discarded, len(fit.climbs)) == (None, False, [], 40, 40)


def test_no_poor_maximum_stands_in_for_a_repeated_value(rng):
    for _ in range(40):
        assert gaussian_mixture.fit(np.r_[np.zeros(20), rng.normal(50, 9, 90).round()], 2).params is None


def test_ten_components_are_all_found(rng):
    mu = np.column_stack([np.arange(10) * 2, np.arange(10) % 3 * 7])
    truth = gaussian_mixture.Params(np.arange(5, 15) / 95, mu, np.tile(np.eye(2), (10, 1, 1)))
    fit = gaussian_mixture.fit(gaussian_mixture.simulate(truth, 5000, rng), 10)
    assert_allclose(fit.params.mu, mu, atol=4 / np.sqrt(5000 * truth.weight.min()))


def test_gaussian_standard_errors_match_finite_differences():
    X, (a, b) = IRIS[50:, 2:], np.triu_indices(2)
    params = gaussian_mixture.fit(X, 2).params

    def flat(weight, mu, cov):
        return np.r_[weight[0], mu.ravel(), cov[:, a, b].ravel()]

    def log_likelihood(v):
        moved = gaussian_mixture.Params(
            [v[0], 1 - v[0]], v[1:5].reshape(2, 2), v[5:].reshape(2, 3)[:, [[0, 1], [1, 2]]]
        )
        return gaussian_mixture.log_likelihood(moved, X).sum()

    found = flat(*(interval.se for interval in gaussian_mixture.intervals(params, X).values()))
    assert_allclose(found, numerical_standard_errors(log_likelihood, flat(*params)), rtol=1e-3)


@pytest.mark.parametrize(
    ("X", "components", "message"),
    [
        (IRIS[:9], 2, "too few rows"),
        (np.c_[IRIS, np.full(150, 3.3)], 2, "column 4 is constant"),
        (np.c_[IRIS, IRIS.sum(axis=1)], 2, "linear combination"),
        (np.r_[GALAXIES, np.nan], 2, "row 82"),
        (IRIS, 0, "components"),
    ],
)
def test_bad_mixture_requests_are_refused(X, components, message):
    with pytest.raises(ValueError, match=message):
        gaussian_mixture.fit(X, components)


@pytest.mark.parametrize(("components", "published"), [(1, -524.4648), (2, -317.2568), (3, -293.705), (4, -289.2858)])
def test_latent_class_optima_are_those_of_polca(components, published):
    fit = latent_class.fit(SLIDES, components, weights=COUNTS)
    assert fit.converged
    assert_allclose(
        [fit.log_likelihood, latent_class.log_likelihood(fit.params, SLIDES) @ COUNTS], published, atol=1e-4
    )
    assert (np.diff(fit.params.p[:, 1]) >= 0).all()
    assert (np.diff(fit.history) >= 0).all()


def test_boundary_probabilities_are_exact_and_the_rest_match_finite_differences():
    params = latent_class.fit(SLIDES, 3, weights=COUNTS).params
    yes = params.p[:, 1::2]
    inside = (yes > 0) & (yes < 1)
    assert_allclose(yes[inside], yes[inside].clip(0.01, 0.99))
    assert not inside.all()

    def log_likelihood(v):
        q = yes.copy()
        q[inside] = v[2:]
        p = np.stack([1 - q, q], axis=2).reshape(3, -1)
        return latent_class.log_likelihood(params._replace(weight=[*v[:2], 1 - v[:2].sum()], p=p), SLIDES) @ COUNTS

    found = latent_class.intervals(params, SLIDES, weights=COUNTS)
    assert (np.isfinite(found["p"].low[:, 1::2]) == inside).all()
    expected = numerical_standard_errors(log_likelihood, np.r_[params.weight[:2], yes[inside]])
    assert_allclose(np.r_[found["weight"].se[:2], found["p"].se[:, 1::2][inside]], expected, rtol=1e-3)


@pytest.mark.parametrize(
    ("components", "levels", "expected"),
    [
        (1, (3,), True),
        (2, (2, 2), False),
        (2, (5, 5), False),
        (2, (2, 2, 2), True),
        (3, (2, 2, 2, 2), False),
        (3, (2, 2, 2, 2, 2), True),
        (3, (3, 3, 3), True),
        (4, (3, 3, 3), False),
        (3, (2,) * 1000, True),
    ],
)
def test_identifiability_of_generic_models(rng, components, levels, expected):
    p = np.hstack([rng.dirichlet(np.ones(size), components) for size in levels])
    assert latent_class.identifiable(latent_class.Params(np.full(components, 1 / components), p, levels)) == expected


def test_a_model_that_is_not_identifiable_has_no_intervals():
    params = latent_class.fit(SLIDES[:, :2], 2, weights=COUNTS).params
    assert np.isnan(latent_class.intervals(params, SLIDES[:, :2], weights=COUNTS)["p"].se).all()
