"""Score tests for the terms that a regression's formula might have left out.

`errors` holds Pearson residuals (set, row) that are orthogonal to the weighted design, with the real data first.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from reports.checks.design import FITTED_VALUE, FittedDesign
from reports.checks.statistic import CURVATURE, INTERACTION, Statistic, standardised, strongest

MOST_IN_PRODUCTS = 8  # columns; they make 28 products
CLEAR_GAIN = 4  # in a sum of squared residuals

type Terms = dict[str, list[np.ndarray]]  # for each term's description, the columns that it would add
type Directions = dict[str, np.ndarray]  # the same as orthonormal vectors (direction, row)


def omitted_terms(
    name: str, errors: np.ndarray, design: FittedDesign, scale: str, known_variance: bool
) -> Iterator[Statistic]:
    """The strongest bend and the strongest interaction. `scale` ends each symptom.

    Either fault raises the other's statistic too when predictors are correlated. So the one that explains less of the
    real residuals is tested only on what the other leaves.
    """
    bends = _new_directions(_bends(design), design)
    products = _new_directions(_products(design), design)
    if bends and products:
        bend, product = _best(bends, errors[0]), _best(products, errors[0])
        if _explained(bend, errors[0]) > _explained(product, errors[0]):
            products = _without(products, bend)
        else:
            bends = _without(bends, product)
    if bends:
        values, variable = _strongest_term(bends, errors, design, known_variance)
        variable = _simplest(bends, errors[0]) if variable == FITTED_VALUE else variable
        yield Statistic(name, CURVATURE, values, f"bends away from the fit against {variable}{scale}")
    if products:
        values, words = _strongest_term(products, errors, design, known_variance)
        yield Statistic(name, INTERACTION, values, words + scale)


def _bends(design: FittedDesign) -> Terms:
    """For each numeric variable, and for the fitted value if there are several: a parabola and an S-shaped curve."""
    terms: Terms = defaultdict(list)
    for j in design.numeric:
        if len(design.variables(j)) == 1:
            terms[design.variables(j)[0]] += [design.z[j] ** 2, np.tanh(design.z[j])]
    if len(terms) > 1 and design.fitted is not None:
        terms[FITTED_VALUE] = [design.fitted**2, np.tanh(design.fitted)]
    return terms


def _products(design: FittedDesign) -> Terms:
    """For each pair of variables, the products of their columns.

    A wide design has too many. Those with the strongest effects of their own are the likeliest to interact.
    """
    strength = np.abs(design.z[design.varying] @ standardised(design.linear_predictor))
    chosen = sorted(design.varying[k] for k in np.argsort(-strength, kind="stable")[:MOST_IN_PRODUCTS])
    terms: Terms = defaultdict(list)
    for j, k in itertools.combinations(chosen, 2):
        if set(design.variables(j)).isdisjoint(design.variables(k)):
            terms[_interaction(design, j, k)].append(design.z[j] * design.z[k])
    return terms


def _interaction(design: FittedDesign, j: int, k: int) -> str:
    """The words for an interaction of two columns, which follow the response's name."""
    if j not in design.numeric and k in design.numeric:
        return _interaction(design, k, j)
    first, second = ":".join(design.variables(j)), ":".join(design.variables(k))
    if j in design.numeric:
        return f"has slopes in {first} that are not parallel, but change with {second}"
    return f"depends on the combination of {first} and {second}, which the formula omits"


def _new_directions(terms: Terms, design: FittedDesign) -> Directions:
    """What each term would add to the design. A term that the formula already has is left out."""
    if not terms:
        return {}
    added = np.array([vector for vectors in terms.values() for vector in vectors]) * design.sd
    added /= np.linalg.norm(added, axis=1, keepdims=True).clip(1e-300)
    ends = np.cumsum([len(vectors) for vectors in terms.values()])
    return _orthonormal(dict(zip(terms, np.split(design.unexplained(added), ends[:-1]), strict=True)))


def _without(terms: Directions, taken: np.ndarray) -> Directions:
    return _orthonormal({label: vectors - vectors @ taken.T @ taken for label, vectors in terms.items()})


def _orthonormal(remainders: dict[str, np.ndarray]) -> Directions:
    """Gram and Schmidt's basis for each term, from what is left of its unit vectors. What has vanished is dropped."""
    directions = {}
    for label, vectors in remainders.items():
        basis: list[np.ndarray] = []
        for vector in vectors:
            novel = vector - sum((known @ vector) * known for known in basis)
            if (length := np.sqrt(novel @ novel)) > 1e-3:
                basis.append(novel / length)
        if basis:
            directions[label] = np.array(basis, dtype=np.float32)
    return directions


def _explained(directions: np.ndarray, errors: np.ndarray) -> float:
    """The fall in the sum of squares from adding these directions, less AIC's penalty for them."""
    return float(((directions @ errors) ** 2).sum() - 2 * len(directions))


def _best(terms: Directions, errors: np.ndarray) -> np.ndarray:
    return max(terms.values(), key=lambda directions: _explained(directions, errors))


def _simplest(bends: Directions, errors: np.ndarray) -> str:
    """The bend to name. One variable is easier to mend than the fitted value, if it explains nearly as much."""
    return max(bends, key=lambda label: _explained(bends[label], errors) - (CLEAR_GAIN if label == FITTED_VALUE else 0))


def _strongest_term(
    terms: Directions, errors: np.ndarray, design: FittedDesign, known_variance: bool
) -> tuple[np.ndarray, str]:
    """Each set's strongest evidence for adding one of the terms, and which term that is in the real data."""
    squares = _squared_t(np.vstack(list(terms.values())), errors, design, known_variance)
    starts = np.cumsum([0, *map(len, terms.values())])[:-1]
    values, which = strongest(np.cbrt(np.add.reduceat(squares, starts)))
    return values, list(terms)[which]


def _squared_t(directions: np.ndarray, errors: np.ndarray, design: FittedDesign, known_variance: bool) -> np.ndarray:
    """The square of t for adding each direction a alone, as (direction, set).

    The score is s = Σ aᵢeᵢ. Its variance is the model's or the sandwich's, Σ aᵢ²(eᵢ − s aᵢ)²/(1 − hᵢ), whichever is
    larger, so that a wrong spread is not taken for a wrong mean.
    """
    a = directions
    weights = a * a / np.maximum(1 - design.leverage.astype(np.float32) - a * a, 0.01)
    score = a @ errors.T
    sandwich = weights @ (errors * errors).T - 2 * score * ((weights * a) @ errors.T)
    sandwich += score**2 * np.einsum("ij,ij,ij->i", weights, a, a)[:, None]
    spare = len(design.X) - design.basis.shape[1]
    usual = 1 if known_variance else np.maximum((spare - score**2) / (spare - 1), 1e-4)
    return score**2 / np.maximum(sandwich, usual)
