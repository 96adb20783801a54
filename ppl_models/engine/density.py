"""A model's posterior density on one data set, evaluated for many points at once."""

import math
from functools import cached_property

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.engine.graph import Graph
from ppl_models.engine.staging import Staged
from ppl_models.engine.threads import in_threads

TILE_ROWS = 2**11  # large data are scored in tiles of rows and points that stay in the processor's cache
TILE_SIZE = 2**18
THREADED_FROM = 2**22


class Density:
    def __init__(self, graph: Graph, rows: Named, scales: Named, starts: list[Named]) -> None:
        self.graph = graph
        self.rows = rows
        self.scales = scales
        self._data = self._data_of(rows)
        self._known = {name: program(*self._data) for name, program in graph.declared_inputs.items()}
        unpacked = [self._unconstrain(start) for start in starts]
        self.starts = [np.concatenate([piece.ravel() for piece in pieces]) for pieces, _ in unpacked]
        pieces, units = unpacked[0]
        self.shapes = [np.array(piece.shape, dtype=np.int64) for piece in pieces]
        self.units = units / np.sqrt(np.sum(rows["weights"]))  # a first guess at each posterior standard deviation
        self.size = len(self.units)
        self._prepared: dict[tuple[Staged, bool, int | None], list[Array]] = {}
        self._footprints: dict[Staged, int] = {}

    def _data_of(self, rows: Named) -> list[Array]:
        """The graph's data inputs, in its order and types."""
        values = self.scales | rows
        return [np.asarray(values[name], dtype=variable.dtype) for name, variable in self.graph.data.items()]

    def _unconstrain(self, parameters: Named) -> tuple[list[Array], Array]:
        """Each free variable's unconstrained value at these parameters, and a rough scale of each element."""
        model = self.graph.model
        free: Named = {}
        for name, declaration in self.graph.declared.items():
            free |= declaration.start(np.asarray(parameters[name], dtype=float), *self._known[name])
        pieces = self.graph.unconstrain(*self._data, *(free[rv.name].value for rv in model.free_RVs))
        units = [
            np.broadcast_to(1.0 if model.rvs_to_transforms[rv] else free[rv.name].unit, piece.shape).ravel()
            for rv, piece in zip(model.free_RVs, pieces, strict=True)
        ]
        return pieces, np.concatenate(units)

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

    def terms(self, points: Array, jacobian: bool = True) -> Array:
        """An array (point, 3): the log-likelihood, log prior and Jacobian term, which sum to the log density."""
        first, second = self.graph.halves
        prepared = self.prepared(first, jacobian)

        def score(some: Array) -> Array:
            prior, jacobian_term, *values = self._run(first, [some], prepared)
            likelihood = sum(self._run(second, values, tile)[0] for tile in self._tiles)
            return np.column_stack([likelihood, prior, jacobian_term])

        large = self.cost * len(points) > THREADED_FROM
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
