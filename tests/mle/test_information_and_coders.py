import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

from mle_reference import arithmetic_coding as coder
from mle_reference import huffman, information

messages = st.lists(st.integers(0, 4), max_size=300)
alphas = st.floats(1e-300, 1e300) | st.floats(0.01, 10)
fixed_models = st.builds(coder.Fixed, st.lists(alphas, min_size=5, max_size=5))


def test_measures_match_scipy_in_batches():
    p, q = np.random.default_rng(0).dirichlet(np.ones(6), size=(2, 10))
    p[:, 0] = 0
    assert_allclose(information.entropy(p, axis=-1), stats.entropy(p, base=2, axis=-1))
    assert_allclose(information.kl_divergence(p, q, "nats", axis=-1), stats.entropy(p, q, axis=-1))
    assert_allclose(information.cross_entropy(p[0], q[0]), stats.entropy(p[0], base=2) + stats.entropy(p[0], q[0], 2))


def test_zero_probabilities():
    assert information.entropy([1, 0]) == 0
    assert information.kl_divergence([1, 0], [0.5, 0.5]) == 1
    assert information.kl_divergence([0.5, 0.5], [1, 0]) == information.cross_entropy([0.5, 0.5], [1, 0]) == np.inf
    assert information.mutual_information([[5, 0, 0], [0, 5, 0]]) == 1


def test_mutual_information_is_the_g_statistic_over_2n():
    counts = np.random.default_rng(0).integers(1, 30, size=(4, 3, 2))
    g = [stats.chi2_contingency(table, lambda_="log-likelihood").statistic for table in counts]
    assert_allclose(information.mutual_information(counts, "nats"), g / (2 * counts.sum(axis=(1, 2))))
    conditional = information.conditional_mutual_information(counts, "nats", axes=(1, 2, 0))
    assert_allclose(conditional, sum(g) / (2 * counts.sum()))


def test_kl_between_normals():
    p, q = stats.norm(1, 2), stats.norm(-1, 3)
    integral = integrate.quad(lambda x: p.pdf(x) * (p.logpdf(x) - q.logpdf(x)), -40, 40)[0]
    assert_allclose(information.kl_normal(1, 4, -1, 9, "nats"), integral)
    M = np.array([[2.0, 1], [-1, 3]])  # a change of coordinates of two independent copies
    assert_allclose(information.kl_normal(M @ [1, 1], 4 * M @ M.T, M @ [-1, -1], 9 * M @ M.T, "nats"), 2 * integral)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: information.entropy([0.5, -0.1]), "negative"),
        (lambda: information.entropy([1], "bans"), "unit"),
        (lambda: information.kl_divergence([1], [0.5, 0.5]), "same outcomes"),
        (lambda: information.kl_normal(0, -1, 0, 1), "positive definite"),
        (lambda: huffman.code([0, 0]), "not all zero"),
        (lambda: huffman.encode("b", {"a": "0"}), "no code word"),
        (lambda: huffman.decode("01", {"a": "0", "b": "10", "c": "11"}), "not a code word"),
        (lambda: coder.encode([1], coder.Fixed([1, 0])), "no probability"),
        (lambda: coder.encode([0], coder.Adaptive(2, 0)), "alpha"),
        (lambda: coder.decode("01", 100, coder.Fixed([1, 1])), "run out"),
        (lambda: coder.decompress(b""), "not written by compress"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@given(st.lists(st.integers(1, 50), min_size=2, max_size=5))
def test_no_prefix_code_is_shorter_than_huffmans(counts):
    lengths = [len(word) for word in huffman.code(counts).values()]
    possible = (ls for ls in itertools.product(range(1, 5), repeat=len(counts)) if sum(2.0**-k for k in ls) <= 1)
    assert np.dot(counts, lengths) == min(np.dot(counts, ls) for ls in possible)


@given(st.text(min_size=1))
def test_huffman_round_trip(text):
    code = huffman.code({letter: text.count(letter) for letter in text})
    assert huffman.decode(huffman.encode(text, code), code) == list(text)


@given(messages, fixed_models | st.builds(coder.Adaptive, st.just(5), alphas))
def test_arithmetic_code_round_trips_within_two_bits_of_ideal(message, model):
    bits = coder.encode(message, model)
    assert coder.decode(bits, len(message), model) == message
    assert -1e-6 < len(bits) - coder.ideal_bits(message, model) < 2


@given(messages, st.floats(0.01, 10))
def test_adaptive_length_is_minus_the_log_marginal_likelihood(message, alpha):
    counts = np.bincount(np.array(message, dtype=int), minlength=5)
    evidence = (special.gammaln(counts + alpha) - special.gammaln(alpha)).sum()
    evidence += special.gammaln(5 * alpha) - special.gammaln(5 * alpha + len(message))
    assert_allclose(coder.ideal_bits(message, coder.Adaptive(5, alpha)), -evidence / math.log(2), atol=1e-9)


def test_rounding_does_not_add_up_over_a_long_message():
    p = [0.98, 0.015, 0.005]
    message = np.random.default_rng(0).choice(3, 50_000, p=p)
    bits = coder.encode(message, coder.Fixed(p))
    assert 0 <= len(bits) + np.log2(p)[message].sum() < 2
    assert coder.decode(bits, len(message), coder.Fixed(p)) == message.tolist()


@given(st.binary(max_size=500))
def test_bytes_round_trip(data):
    assert coder.decompress(coder.compress(data)) == data
