"""A model's posterior density on one data set, evaluated for many points at once."""

from functools import cached_property

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.engine.graph import Graph, Staged
from ppl_models.engine.threads import in_threads

TILE_ROWS = 2**13  # large data are scored in tiles of rows and points that stay in the processor's cache
TILE_SIZE = 2**17
THREADED_FROM = 2**22


class Density:
    def __init__(self, graph: Graph, rows: Named, scales: Named, starts: list[Named]) -> None:
        self.graph, self.rows, self.scales = graph, rows, scales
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
        values = self.scales | rows
        return [np.asarray(values[name], dtype=variable.dtype) for name, variable in self.graph.data.items()]

    def _unconstrain(self, parameters: Named) -> tuple[list[Array], Array]:
        model, free = self.graph.model, {}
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

    def _run(self, staged: Staged, points: Array, prepared: list[Array], room: int = TILE_SIZE) -> list[Array]:
        if len(points) == 1:
            return staged.batched(points, *prepared)
        block = max(1, room // self._footprint(staged, prepared))
        parts = [staged.batched(points[i : i + block], *prepared) for i in range(0, len(points), block)]
        return [np.concatenate(output) for output in zip(*parts, strict=True)]

    def _footprint(self, staged: Staged, prepared: list[Array]) -> int:
        """The size of the largest array that one point gives rise to."""
        if staged not in self._footprints:
            sizes = [self.size]
            staged.batched(self.starts[0][None], *prepared, sizes=sizes)
            self._footprints[staged] = max(sizes)
        return self._footprints[staged]

    @cached_property
    def _tiles(self) -> range:
        return range(0, len(self.rows["weights"]), TILE_ROWS)

    @cached_property
    def cost(self) -> int:
        """Roughly, how many numbers one evaluation goes through."""
        return len(self._tiles) * self._footprint(self.graph.terms, self.prepared(self.graph.terms, tile=0))

    def terms(self, points: Array, jacobian: bool = True) -> Array:
        """For each point: the log-likelihood, the log prior and the Jacobian term."""
        graph = self.graph
        first = self.prepared(graph.terms, jacobian, tile=0)
        others = [self.prepared(graph.likelihood, tile=tile) for tile in self._tiles[1:]]
        if others:
            self._footprint(graph.likelihood, others[0])

        def score(some: Array) -> Array:
            terms = np.column_stack(self._run(graph.terms, some, first))
            for tile in others:
                terms[:, 0] += self._run(graph.likelihood, some, tile)[0]
            return terms

        terms = in_threads(score, points) if self.cost * len(points) > THREADED_FROM else score(points)
        terms[~np.isfinite(terms).all(axis=1)] = -np.inf
        return terms

    def gradients(self, points: Array, jacobian: bool = True) -> list[Array]:
        """The log density at each point, and its gradient."""
        return self._run(self.graph.gradient, points, self.prepared(self.graph.gradient, jacobian), 16 * TILE_SIZE)

    def parameters(self, points: Array) -> Named:
        """The reported parameters at each point."""
        staged = self.graph.parameters
        return dict(zip(self.graph.reported, self._run(staged, points, self.prepared(staged)), strict=True))

    def priors_in_words(self) -> Named:
        return {name: declared.describe(*self._known[name]) for name, declared in self.graph.declared.items()}
