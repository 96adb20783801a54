"""A model's posterior density on one data set, evaluated for many points at once."""

import math
from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.engine.graph import Graph
from ppl_models.engine.staging import Staged
from ppl_models.engine.threads import in_threads
from ppl_models.parts.custom import prior_quartiles
from ppl_models.parts.declaration import ElementPrior, PseudoCounts, Start

TILE_ROWS = 2**11  # large data are scored in tiles of rows and points that stay in the processor's cache
TILE_SIZE = 2**18
THREADED_FROM = 2**22
SMALL_TILE_SIZE = 2**15  # below that: arrays so small that their memory is reused, not asked of the system each time


class Scores(Protocol):
    """As much of a `Density` as independence Metropolis needs."""

    @property
    def size(self) -> int: ...

    @property
    def cost(self) -> int: ...

    def terms(self, points: Array) -> Array: ...


class Density:
    def __init__(self, graph: Graph, rows: Named, scales: Named, starts: list[Named]) -> None:
        self.graph = graph
        self.rows = rows
        self.scales = scales
        self._data = self._data_of(rows)
        self._known = {name: program(*self._data) for name, program in graph.declared_inputs.items()}
        free = [self.free_values(start) for start in starts]
        self.starts = [_flat(self._unconstrain([start.value for start in values])) for values in free]
        pieces = self._unconstrain([start.value for start in free[0]])
        self.shapes = [np.array(piece.shape, dtype=np.int64) for piece in pieces]
        self.size = len(self.starts[0])

        # A first guess at each posterior standard deviation.
        transforms = [graph.model.rvs_to_transforms[rv] for rv in graph.model.free_RVs]
        units = [1.0 if transform else start.unit for transform, start in zip(transforms, free[0], strict=True)]
        self.units = self._for_each_element(units) / np.sqrt(np.sum(rows["weights"]))
        self._first_start = free[0]
        self._prepared: dict[tuple[Staged, bool, int | None], list[Array]] = {}
        self._footprints: dict[Staged, int] = {}
        self._likelihood: Callable[[Array], Array] | None = None

    def _data_of(self, rows: Named) -> list[Array]:
        """The graph's data inputs, in its order and types."""
        values = self.scales | rows
        return [np.asarray(values[name], dtype=variable.dtype) for name, variable in self.graph.data.items()]

    def free_values(self, parameters: Named) -> list[Start]:
        """Each of the model's free variables, at one value of the reported parameters."""
        free: dict[str, Start] = {}
        for name, declaration in self.graph.declared.items():
            free |= declaration.start(np.asarray(parameters[name], dtype=float), *self._known[name])
        return [free[rv.name] for rv in self.graph.model.free_RVs]

    def point_at(self, parameters: Named) -> Array:
        """The unconstrained point at one value of the reported parameters."""
        return _flat(self._unconstrain([start.value for start in self.free_values(parameters)]))

    def _unconstrain(self, values: list[Array]) -> list[Array]:
        return self.graph.unconstrain(*self._data, *values)

    def _for_each_element(self, values: list[Any]) -> Array:
        """One value, or array of values, for each free variable, spread over the flat point."""
        return _flat([np.broadcast_to(value, shape) for value, shape in zip(values, self.shapes, strict=True)])

    @cached_property
    def _prior_quartiles(self) -> Array:
        """The quartiles (3, coordinate) of the user's proper priors in unconstrained values; NaN elsewhere."""
        priors = [start.prior if start.prior and not start.prior.improper else None for start in self._first_start]
        if not any(priors):
            return np.full((3, self.size), np.nan)
        quartiles = []
        for i in range(3):
            values = [
                np.full_like(start.value, prior_quartiles(str(prior))[i]) if prior else start.value
                for start, prior in zip(self._first_start, priors, strict=True)
            ]
            quartiles.append(_flat(self._unconstrain(values)))
        has_prior = self._for_each_element([prior is not None for prior in priors])
        return np.where(has_prior & np.isfinite(quartiles).all(axis=0), quartiles, np.nan)

    @property
    def prior_centre(self) -> Array:
        """For each coordinate, the median of the user's prior on it, or NaN."""
        return self._prior_quartiles[1]

    @property
    def prior_scale(self) -> Array:
        """For each coordinate, half the interquartile range of the user's prior on it, or NaN."""
        return np.abs(self._prior_quartiles[2] - self._prior_quartiles[0]) / 2

    @cached_property
    def prior_is_heavy(self) -> Array:
        """For each coordinate, whether the user's prior on it has tails that fall as a power."""
        return self._for_each_element([bool(start.prior and start.prior.heavy_tailed) for start in self._first_start])

    @cached_property
    def prior_is_log_concave(self) -> Array:
        """For each coordinate, whether the user's prior on it has a concave logarithm on the whole line."""
        return self._for_each_element([bool(start.prior and start.prior.log_concave) for start in self._first_start])

    @cached_property
    def kinks(self) -> tuple[Array, Array]:
        """For each coordinate with a Laplace prior, its centre μ and the slope 1/b on either side; elsewhere zeros."""
        priors = (start.prior for start in self._first_start)
        laplace = [prior.arguments if prior and prior.family == "Laplace" else None for prior in priors]
        centres = [arguments["mu"] if arguments else 0.0 for arguments in laplace]
        slopes = [1 / arguments["b"] if arguments else 0.0 for arguments in laplace]
        return self._for_each_element(centres), self._for_each_element(slopes)

    @property
    def has_kinks(self) -> bool:
        """Whether some prior of the user's has a point where its gradient jumps."""
        _, slopes = self.kinks
        return bool(slopes.any())

    @property
    def has_own_priors(self) -> bool:
        return bool(np.isfinite(self.prior_centre).any())

    def prepared(self, staged: Staged, jacobian: bool = True, tile: int | None = None) -> list[Array]:
        """What `staged` needs besides the points, for all rows or for the tile that begins at row `tile`."""
        if (key := (staged, jacobian, tile)) not in self._prepared:
            rows = self.rows if tile is None else {name: v[tile : tile + TILE_ROWS] for name, v in self.rows.items()}
            inputs = (*self._data_of(rows), rows["weights"], *self.shapes, np.array(float(jacobian)))
            self._prepared[key] = staged.prepare(*inputs)
        return self._prepared[key]

    def _run(self, staged: Staged, batch: list[Array], prepared: list[Array], room: int = TILE_SIZE) -> list[Array]:
        """The outputs for a batch of points, in blocks whose intermediate arrays hold at most `room` numbers."""
        count = len(batch[0])
        block = 1 if count == 1 else max(1, room // self._footprint(staged, batch, prepared))
        if block >= count:
            return staged.batched(*batch, *prepared)
        parts = [staged.batched(*(x[i : i + block] for x in batch), *prepared) for i in range(0, count, block)]
        return [np.concatenate(output) for output in zip(*parts, strict=True)]

    def _footprint(self, staged: Staged, batch: list[Array], prepared: list[Array]) -> int:
        """The size of the largest array that one point gives rise to."""
        if staged not in self._footprints:
            shapes: list[tuple[int, ...]] = [(2, self.size)]
            staged.batched(*(x[[0, 0]] for x in batch), *prepared, shapes=shapes)
            self._footprints[staged] = max(math.prod(shape[1:]) for shape in shapes if shape[:1] == (2,))
        return self._footprints[staged]

    @cached_property
    def _tiles(self) -> list[list[Array]]:
        starts = range(0, len(self.rows["weights"]), TILE_ROWS)
        return [self.prepared(self.graph.halves[1], tile=start) for start in starts]

    @cached_property
    def cost(self) -> int:
        """Roughly, how many numbers one evaluation goes through."""
        first, second = self.graph.halves
        point = [self.starts[0][None]]
        prepared = self.prepared(first)
        for_each_tile = self._footprint(second, first.batched(*point, *prepared)[2:], self._tiles[0])
        return self._footprint(first, point, prepared) + len(self._tiles) * for_each_tile

    @property
    def has_transforms(self) -> bool:
        """Whether some free variable is bounded, and so is not itself a coordinate of the point."""
        return any(self.graph.model.rvs_to_transforms.values())

    def on_rows(self, rows: Named) -> "Density":
        """The density of the same model and priors on other rows."""
        start = {name: values[0] for name, values in self.parameters(self.starts[0][None]).items()}
        return Density(self.graph, rows, self.scales, [start])

    def without_rows(self) -> "Density":
        """The density of the prior alone."""
        with np.errstate(divide="ignore"):  # with no rows, the `units` are infinite
            return self.on_rows({name: values[:1] for name, values in self.rows.items()} | {"weights": np.zeros(1)})

    def with_likelihood(self, log_likelihood: Callable[[Array], Array]) -> "Density":
        """The same density, whose `terms` use a quicker form of its log-likelihood at each point."""
        log_likelihood(np.array(self.starts * 2))  # builds what it needs now, and not in several threads at once
        quicker = copy(self)
        quicker._likelihood = log_likelihood
        return quicker

    def expanded_at(self, centre: Array, typical: Array) -> Scores | None:
        """A density whose `terms` are quicker, and nearly the same at `typical` points about a mode; or None."""
        return None

    def gradient_near(self, centre: Array, jacobian: bool) -> Callable[[Array], Array]:
        """The gradient at each of some points, as a function that need only be right close to `centre`."""
        return lambda points: self.gradients(points, jacobian)[1]

    def terms(self, points: Array, jacobian: bool = True) -> Array:
        """An array (point, 3): the log-likelihood, log prior and Jacobian term, which sum to the log density."""
        first, second = self.graph.halves
        prepared = self.prepared(first, jacobian)
        large = self.cost * len(points) > THREADED_FROM
        room = TILE_SIZE if large else SMALL_TILE_SIZE

        def score(some: Array) -> Array:
            prior, jacobian_term, *values = self._run(first, [some], prepared)
            if self._likelihood:
                likelihood = self._likelihood(some)
            else:
                by_tile = (self._run(second, values, tile, room)[0] for tile in self._tiles)
                likelihood = sum(by_tile, np.zeros(len(some)))
            return np.column_stack([likelihood, prior, jacobian_term])

        terms = in_threads(score, points, max(128, TILE_SIZE // self.cost)) if large else score(points)
        terms[~np.isfinite(terms).all(axis=1)] = -np.inf
        return terms

    def gradients(self, points: Array, jacobian: bool = True) -> list[Array]:
        """The log density at each point, and its gradient."""
        staged = self.graph.gradient
        try:
            return self._run(staged, [points], self.prepared(staged, jacobian), 8 * TILE_SIZE)
        except np.linalg.LinAlgError:  # so far out that a determinant underflows
            return [np.full(len(points), -np.inf), np.full(points.shape, np.nan)]

    def parameters(self, points: Array) -> Named:
        """The reported parameters at each point."""
        staged = self.graph.parameters
        return dict(zip(self.graph.reported, self._run(staged, [points], self.prepared(staged)), strict=True))

    def priors_in_words(self) -> Named:
        """For each parameter, an array of its shape with each element's prior as text."""
        return {name: declared.describe(*self._known[name]) for name, declared in self.graph.declared.items()}

    def element_priors(self, name: str) -> list[ElementPrior]:
        """The independent priors on the elements of a real or positive parameter."""
        return self.graph.declared[name].elements(*self._known[name])

    def pseudo_counts(self) -> dict[str, PseudoCounts]:
        """For each table of probabilities, the parameters of its Dirichlet prior."""
        declared = self.graph.declared.items()
        return {name: d.pseudo_counts(*self._known[name]) for name, d in declared if d.pseudo_counts}


def _flat(pieces: list[Array]) -> Array:
    return np.concatenate([piece.ravel() for piece in pieces])
