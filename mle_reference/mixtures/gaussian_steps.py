"""`gaussian_mixture.e_step` and `m_step` for many starts at once, on standardised columns; and the degeneracy rule.

The responsibilities are never stored. The E-step sums them at once into the weighted moments that the M-step needs.
"""

from collections.abc import Iterable

import numpy as np

from mle_reference import em
from mle_reference.mixtures import mixture
from mle_reference.mixtures.covariance_structures import FULL, Structure
from mle_reference.numerics.arrays import EPSILON, Array, Matrix, Vector
from mle_reference.numerics.blocks import row_blocks
from mle_reference.numerics.covariances import whitening
from mle_reference.numerics.normal_densities import LOG_ROOT_2PI
from mle_reference.numerics.probabilities import normalise_logs

FEW = 5  # a component is small if it has under FEW times the fewest rows that it could have (d + 1, if it is full)
THIN = 0.04  # and thin if its variance in some direction is below this share of the pooled variance
EVIDENCE = np.log(1000)  # the least that a small, thin component must add to the log-likelihood, beyond chance
MAX_CANCELLATION = 1e4  # raw moments may lose four digits; beyond that, rows are centred on each component
MAX_FEATURES = 25_000_000  # numbers


def pack(weight: Array, mu: Array, cov: Array) -> Array:
    """States, each with one row for each component: its weight, its mean, its covariance."""
    return np.concatenate([weight[..., None], mu, cov.reshape(*weight.shape, -1)], axis=-1)


def unpack(states: Array) -> tuple[Array, Array, Array]:
    """The weights, means and covariances, as views of the states."""
    d = int(np.sqrt(states.shape[-1]))
    return states[..., 0], states[..., 1 : d + 1], states[..., d + 1 :].reshape(*states.shape[:-1], d, d)


class GaussianSteps:
    """An `em.Model`. `origin` is where the user's zero lies, which tells how finely the values could be stored."""

    def __init__(self, Z: Matrix, w: Vector, origin: Vector, structure: Structure = FULL) -> None:
        self.structure = structure
        self.columns = np.ascontiguousarray(Z.T)
        self.w = w
        self.origin = abs(origin)
        self.rows = float(w.sum())
        self.d = Z.shape[1]
        a, b = np.triu_indices(self.d)
        self.pairs = a * self.d + b  # where each distinct pair of columns is, in a flattened matrix
        self.multiplicity = np.where(a == b, 1, 2)
        self.pair_of_entry = np.zeros((self.d, self.d), dtype=np.int64)
        self.pair_of_entry[a, b] = self.pair_of_entry[b, a] = np.arange(len(a))
        self.features = None
        if len(a) * len(w) <= MAX_FEATURES:
            self.features = np.vstack([np.ones(len(w)), self.columns, self.columns[a] * self.columns[b]])

    def e_step(self, states: Array) -> tuple[Vector, tuple[Array, Array]]:
        """Each state's log-likelihood; then the sums of wr, wr(z − c) and wr(z − c)(z − c)ᵀ, and their centres c.

        The sums are packed like states. c is 0 where that loses few digits, which is faster, and otherwise the mean.
        """
        weight, mu, cov = unpack(states)
        W, log_det = whitening(cov)
        precision = W.swapaxes(-1, -2) @ W
        precision_diagonal = precision.diagonal(axis1=-2, axis2=-1)
        constant = np.log(weight / weight.sum(axis=1, keepdims=True)) + log_det - self.d * LOG_ROOT_2PI
        rounding_variance = (EPSILON * (4 * abs(mu) + self.origin)) ** 2
        wider_than_rounding = np.einsum("ski,ski->sk", precision_diagonal, rounding_variance) < 1
        valid = (np.isfinite(constant) & wider_than_rounding).all(axis=1)
        mean_square = mu**2 + cov.diagonal(axis1=-2, axis2=-1)
        cancellation = np.einsum("ski,ski->sk", precision_diagonal, mean_square).max(axis=1)
        raw = valid & (cancellation < MAX_CANCELLATION) & (self.features is not None)
        centred = valid & ~raw

        log_likelihood, sums = np.full(len(states), np.nan), np.full(states.shape, np.nan)
        if raw.any():
            log_likelihood[raw], sums[raw] = self._raw_sums(constant[raw], mu[raw], precision[raw])
        if centred.any():
            log_likelihood[centred], sums[centred] = self._centred_sums(constant[centred], mu[centred], W[centred])
        return log_likelihood, (sums, np.where(centred[:, None, None], mu, 0))

    def m_step(self, expected: tuple[Array, Array]) -> Array:
        """The states that the sums give: each component's share of the rows, its weighted mean and covariance."""
        sums, centres = expected
        _, shift, second = unpack(sums / sums[..., :1])
        own_cov = second - shift[..., :, None] * shift[..., None, :]
        return pack(sums[..., 0] / self.rows, centres + shift, self.structure.restricted(own_cov, sums[..., 0]))

    def restricted(self, states: Array) -> Array:
        """The states, with their covariances given the structure. EM must start from such a state."""
        weight, mu, cov = unpack(states)
        return pack(weight, mu, self.structure.restricted(cov, weight))

    def _centred_sums(self, constant: Array, mu: Array, W: Array) -> tuple[Vector, Array]:
        """The log-likelihoods, and the sums about each component's mean: the E-step as it is usually written."""
        log_likelihood = np.zeros(len(mu))
        n, first, second = np.zeros(constant.shape), np.zeros(mu.shape), np.zeros(W.shape)
        for rows in row_blocks(len(self.w), mu.size):
            deviations = self.columns[:, rows] - mu[..., None]
            z = W @ deviations
            log_joint = constant[..., None] - 0.5 * np.einsum("skin,skin->skn", z, z)
            r, log_density = normalise_logs(log_joint, axis=1)
            r *= self.w[rows]
            log_likelihood += log_density @ self.w[rows]
            n += r.sum(axis=-1)
            first += (deviations @ r[..., None])[..., 0]
            second += np.multiply(deviations, r[:, :, None], out=z) @ deviations.swapaxes(-1, -2)
        return log_likelihood, pack(n, first, (second + second.swapaxes(-1, -2)) / 2)

    def _raw_sums(self, constant: Array, mu: Array, precision: Array) -> tuple[Vector, Array]:
        """The log-likelihoods, and the sums about 0. Multiplied out, the log-density is linear in (1, z, zzᵀ)."""
        assert self.features is not None
        linear = np.einsum("skij,skj->ski", precision, mu)
        quadratic = precision.reshape(*constant.shape, -1)[..., self.pairs] * (-0.5 * self.multiplicity)
        intercept = constant - 0.5 * np.einsum("ski,ski->sk", linear, mu)
        coefficients = np.concatenate([intercept[..., None], linear, quadratic], axis=-1)
        log_likelihood, sums = mixture.expected_features(coefficients, self.features, self.w)
        return log_likelihood, pack(sums[..., 0], sums[..., 1 : self.d + 1], sums[..., self.d + 1 + self.pair_of_entry])

    def is_spurious(self, state: Array) -> bool:
        """Whether a component has too few rows for a covariance, or is thin for no good reason. See docs/em.md."""
        if len(state) == 1:
            return False
        weight, _, cov = unpack(state)
        W, log_det = whitening(np.einsum("k,kij->ij", weight, cov))
        if weight.min() * self.rows < self.structure.least_group(self.d) - 0.5 or np.isnan(log_det):
            return True
        relative_variances = np.linalg.eigvalsh(W @ cov @ W.T)
        return any(
            self._is_coincidence(state, k, relative_variances[k]) or self._prefers_repeated_row(state, k)
            for k in np.flatnonzero(relative_variances[:, 0] < THIN).tolist()
        )

    def _is_coincidence(self, state: Array, k: int, relative_variances: Vector) -> bool:
        """Whether the thin component k is small, and no better than a few rows that happen to lie close together.

        The fewest rows that a component can have always fit some covariance, however thin. Each of them then gains
        ½ Σ log(1/λ), over the relative eigenvalues λ < 1, and that gain is not evidence. What the component adds to
        the log-likelihood beyond it must exceed BIC's penalty for a component.
        """
        least = self.structure.least_group(self.d)
        if state[k, 0] * self.rows >= FEW * least:
            return False
        by_chance = -least / 2 * np.log(np.clip(relative_variances, EPSILON**2, 1)).sum()
        parameters = 1 + self.d + np.count_nonzero(np.triu(self.structure.is_free(self.d)))
        penalty = max(parameters / 2 * np.log(self.rows), EVIDENCE)
        (gain,), _ = self.gains(state, [k])
        return bool(gain - by_chance < penalty)

    def _prefers_repeated_row(self, state: Array, k: int) -> bool:
        """Whether the likelihood rises if the thin component k keeps its covariance but moves onto one repeated row.

        Then those copies are the real cluster, and this maximum is only a poor substitute for collapsing onto them.
        """
        least = self.structure.least_group(self.d)
        if self.w.max() < least + 1:
            return False
        row = np.argmax(np.where(self.w >= least + 1, self.w * (1 + (self.columns**2).sum(axis=0)), 0))
        share = self.w[row] / self.rows
        moved = state[None].copy()
        pinned = pack(share, self.columns[:, row], unpack(state)[2][k])
        for _ in range(3):
            moved[0, k] = pinned
            after, moved = em.step(self, moved)
        holds_only_copies = moved[0, k, 0] < 1.1 * share
        before, _ = self.e_step(state[None])
        return bool(holds_only_copies and after[0] > before[0])

    def gains(self, state: Array, components: Iterable[int]) -> tuple[Vector, Array]:
        """What each of these components adds to the log-likelihood, and the states without it, after two EM steps."""
        without = np.array([np.delete(state, k, axis=0) for k in components])
        with np.errstate(all="ignore"):
            for _ in range(2):
                without = em.step(self, without)[1]
            return self.e_step(state[None])[0] - self.e_step(without)[0], without
