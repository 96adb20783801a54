"""Linear hypotheses about a regression's coefficients β, whose estimate is nearly normal with covariance V = C Cᵀ.

    one function     (aᵀβ̂ − aᵀβ) / |Cᵀa|  has a t distribution                                      (1)
    q functions      if the rows of LC are orthonormal, t = Lβ̂ are q uncorrelated t statistics,
                     and F = |t|²/q tests Lβ = 0                                                    (2)

A Type II test asks whether a term adds to a model of all the others but those that contain it. Its L is the term's
coefficients, less their regression on the containing terms'. For least squares, (2) is then exactly the F test from
the two residual sums of squares.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpotrf

from mle_reference.hypotheses.pivots import Fieller, Pivot, Student
from mle_reference.hypotheses.profile_pivots import Profile
from mle_reference.numerics.arrays import Codes, Matrix, Vector
from mle_reference.numerics.design import row_lengths
from mle_reference.uncertainty import profile_likelihood
from mle_reference.uncertainty.interval import t_quantile
from mle_reference.uncertainty.profile_search import Surface
from mle_reference.uncertainty.sandwich import Sandwich

SINGULAR = 1e-7  # a function is a combination of others if they leave less than this share of its standard error


class JointTest(NamedTuple):
    """An F test or, if `df_error` is ∞, a chi-square test."""

    statistic: float
    df: int
    df_error: float
    p_value: float


@dataclass
class Coefficients:
    estimate: Vector
    root: Matrix  # C; a row is NaN for a coefficient whose variance is not known
    df: float | Callable[[Matrix], Vector]  # of (1): one number, or a function that gives them for each row a
    method: str

    # For a likelihood that is far from quadratic: a function that gives it as a surface in θ, and the T in β = Tθ.
    find_surface: Callable[[], tuple[Surface, Matrix]] | None = None
    is_from_few_units: bool = False  # whether V is the spread of df + 1 units, such as clusters
    sandwich: Sandwich | None = None  # that V is from, if it is the robust covariance

    @classmethod
    def robust(cls, sandwich: Sandwich, is_clustered: bool) -> "Coefficients":
        df = sandwich.degrees if sandwich.rare_levels else sandwich.df
        root = covariance_root(sandwich.spread)
        return cls(sandwich.estimate.ravel(), root, df, "robust", is_from_few_units=is_clustered, sandwich=sandwich)

    @cached_property
    def _surface(self) -> tuple[Surface, Matrix] | None:
        return self.find_surface() if self.find_surface else None

    def degrees(self, functions: Matrix) -> Vector:
        return self.df(functions) if callable(self.df) else np.full(len(functions), self.df)

    def roots_of(self, functions: Matrix) -> Matrix:
        """A root of the functions' covariance. Its row is NaN for one whose variance is not known."""
        unknown = np.isnan(self.root).any(axis=1)
        roots = functions[:, ~unknown] @ self.root[~unknown]
        roots[functions[:, unknown].any(axis=1)] = np.nan
        if self.sandwich:
            roots[self.sandwich.is_unknown(functions)] = np.nan
        return roots

    def student(self, function: Vector, offset: float = 0.0) -> Student:
        """(1), for aᵀβ + offset."""
        (se,), (df,) = row_lengths(self.roots_of(function[None])), self.degrees(function[None])
        return Student(float(function @ self.estimate) + offset, se, df, self.method)

    def student_limits(self, functions: Matrix, level: float) -> Matrix:
        """The limits that (1) gives each row's aᵀβ, as (2, row)."""
        df = self.df(functions) if callable(self.df) else self.df
        roots = self.roots_of(functions)
        half_width = t_quantile(df, level) * np.sqrt(np.einsum("ij,ij->i", roots, roots))
        return functions @ self.estimate + np.outer([-1, 1], half_width)

    def profile_limits(self, functions: Matrix, level: float) -> Matrix:
        """The same from the profile likelihood, which takes a search for each row."""
        assert self._surface is not None
        surface, to_beta = self._surface
        ends = np.zeros((2, len(functions)))
        sizes = np.abs(functions).max(axis=1)  # each is scaled, so that a huge one cannot overflow in the search
        if (varies := sizes > 0).any():
            found = profile_likelihood.intervals(surface, (functions[varies] / sizes[varies, None]) @ to_beta, level)
            ends[:, varies] = sizes[varies] * [found.low, found.high]
        return ends

    def profile_statistics(self, functions: Matrix) -> Vector:
        """The likelihood-ratio test of each row's aᵀβ = 0, as a z statistic with the estimate's sign."""
        assert self._surface is not None
        surface, to_beta = self._surface
        statistics = np.full(len(functions), np.nan)
        if (varies := functions.any(axis=1)).any():
            drops = profile_likelihood.drops(surface, functions[varies] @ to_beta, np.zeros(varies.sum()))
            statistics[varies] = np.sign(functions[varies] @ self.estimate) * np.sqrt(2 * drops)
        return statistics

    def pivot(self, function: Vector, offset: float = 0.0) -> Pivot:
        """The best pivot for aᵀβ + offset: the profile likelihood if there is one, and otherwise (1)."""
        if self._surface is None:
            return self.student(function, offset)
        surface, to_beta = self._surface
        return Profile(surface, function @ to_beta, offset, "profile")

    def ratio(self, functions: Matrix, offsets: Vector) -> Fieller:
        """The pivot for the first of two such functions, over the second."""
        estimates = functions @ self.estimate + offsets
        (df,) = self.degrees(functions[:1] - np.nan_to_num(estimates[0] / estimates[1]) * functions[1:])
        return Fieller(estimates, self.roots_of(functions), df)

    def type_two(self, term: Codes, containing: Codes) -> Matrix:
        """L in (2), for the coefficients of a term and of those that contain it. NaN if V is singular or unknown."""
        both = np.concatenate([containing, term])
        functions = np.zeros((len(term), len(self.estimate)))
        roots = self.roots_of(np.eye(len(self.estimate))[both]) if self.sandwich else self.root[both]
        functions[:, both] = _whitening(roots, skipped=len(containing))
        return functions

    def standardised(self, functions: Matrix) -> Matrix:
        """Combinations of these functions that are an L for (2). NaN if their covariance is singular or unknown."""
        return _whitening(self.roots_of(functions)) @ functions

    def joint_test(self, functions: Matrix) -> JointTest:
        """(2), for the L that `type_two` gives."""
        q = len(functions)
        t, own_df = functions @ self.estimate, self.degrees(functions)
        df = _common_degrees(own_df)
        if self.sandwich and q > 1:  # a rare level's t becomes the equally surprising one on the table's df
            df = self.sandwich.df
            t = np.where(own_df < df, special.stdtrit(df, special.stdtr(own_df, -np.abs(t))), t)
        squares = float(np.square(t).sum())
        if np.isinf(df):
            return chi_square_test(squares, q)
        if self.is_from_few_units:  # Hotelling's T², which allows for the whole covariance matrix being an estimate
            squares, df = (squares * (df - q + 1) / df, df - q + 1) if df >= q else (np.nan, df)
        return JointTest(squares / q, q, df, special.fdtrc(q, df, squares / q))


def _whitening(roots: Matrix, skipped: int = 0) -> Matrix:
    """The rows, past the first few, of the lower triangular matrix that makes the rows of `roots` orthonormal."""
    if not np.isnan(roots).any():
        R = np.linalg.qr(roots.T, mode="r")
        if (np.abs(R.diagonal()) > SINGULAR * row_lengths(roots)).all():
            return solve_triangular(R, np.eye(len(R))[:, skipped:]).T
    return np.full((len(roots) - skipped, len(roots)), np.nan)


def chi_square_test(statistic: float, df: int) -> JointTest:
    """The test of a Wald statistic, or of twice the log of a likelihood ratio."""
    statistic = float(np.maximum(statistic, 0))
    return JointTest(statistic, df, np.inf, special.chdtrc(df, statistic))


def _common_degrees(df: Vector) -> float:
    """One denominator df for F = mean(t²), from each t's own. It gives that F the right expected value."""
    if not 2 < df.min() < df.max():
        return float(df.min())
    mean = np.mean(df / (df - 2))
    return float(2 * mean / (mean - 1))


def common_variance_degrees(variances: Vector, df: Vector) -> float:
    """The degrees of freedom of a sum of independent variance estimates (Welch and Satterthwaite)."""
    return float(1 / ((variances / variances.sum()) ** 2 / df).sum())


def covariance_root(covariance: Matrix) -> Matrix:
    """A square C with C Cᵀ = covariance, even if that is singular. A row is NaN where the variance is."""
    known = ~np.isnan(covariance.diagonal())
    root = np.zeros_like(covariance)
    root[~known] = np.nan
    if known.any():
        se = np.sqrt(covariance.diagonal()[known].clip(min=0))
        se[se == 0] = 1
        correlation = covariance[np.ix_(known, known)] / np.outer(se, se)
        factor, failed = dpotrf(correlation, lower=True)
        if failed or factor.diagonal().min() < 1e-6:
            variances, directions = np.linalg.eigh(correlation)
            factor = directions * np.sqrt(np.where(variances > 1e-15 * len(se), variances, 0))
        root[np.ix_(known, known)] = se[:, None] * factor
    return root
