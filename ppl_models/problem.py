"""A model, its data and its priors: all that defines a posterior."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pymc as pm
from pytensor.compile.mode import Mode

from ppl_models.arrays import Array, Named, row_weights
from ppl_models.engine.density import Density
from ppl_models.engine.graph import Graph, without_c_compiler
from ppl_models.preparation.propriety import Improper
from ppl_models.priors import DEFAULT, PriorError, Priors


class Model(Protocol):
    """What a model's file provides. A mixture also has `component_order(values, scales)`."""

    @property
    def build(self) -> Callable[..., pm.Model]:
        """(*data, weights, priors, scales): the PyMC model."""

    @property
    def prior_scales(self) -> Callable[..., Named]:
        """(*data, weights, priors): what the priors take from the data."""

    @property
    def compress(self) -> Callable[..., Named]:
        """(*data, weights): rows with the same likelihood, under the names that `build` gives them, and "weights"."""

    @property
    def starts(self) -> Callable[[Named, Named], list[Named]]:
        """(rows, scales): rough parameter values from which to look for the mode."""

    @property
    def improper(self) -> Callable[[Named, Named, Priors], Improper | None]:
        """(rows, scales, priors): why the posterior has infinite mass, if it has."""


_graphs: dict[tuple[Any, ...], Graph] = {}


@dataclass(frozen=True)
class Problem:
    """`data` are the positional arguments of the model's `build`, in full. Priors are scaled to them, unless
    `frozen` holds the `scales` of another problem."""

    model: Model
    data: tuple[Any, ...]
    weights: Array | None = None
    priors: Priors = DEFAULT
    frozen: Named | None = field(default=None, repr=False)

    @cached_property
    def _weights(self) -> Array:
        return row_weights(self.weights, len(self.data[0]))

    @cached_property
    def scales(self) -> Named:
        return self.frozen or self.model.prior_scales(*self.data, weights=self._weights, priors=self.priors)

    @cached_property
    def rows(self) -> Named:
        return {name: np.asarray(v) for name, v in self.model.compress(*self.data, weights=self._weights).items()}

    @cached_property
    def improper(self) -> Improper | None:
        return self.model.improper(self.rows, self.scales, self.priors)

    def _build(self) -> pm.Model:
        """The rows are replaced before any use, so two of them will do."""
        head = [part[:2] if isinstance(part, np.ndarray) else part for part in self.data]
        return self.model.build(*head, priors=self.priors, scales=self.scales)

    @cached_property
    def graph(self) -> Graph:
        """Shared by all problems of the same structure. Custom priors fix the shapes; otherwise they are free."""
        arrays = [np.asarray(value) for value in self.scales.values()]
        if self.priors.custom:
            structure = [(a.shape, a.tobytes() if a.dtype.kind == "i" else None) for a in arrays]
        else:
            structure = [(min(a.size, 2) if a.ndim == 1 else min(a.size, 1),) for a in arrays]  # type: ignore[misc]
        key = (self.model, self.priors.preset, *self.priors.custom.items(), *structure)
        if key not in _graphs:
            with without_c_compiler():
                graph = Graph(self._build(), self.scales)
            for name in self.priors.custom:
                if (group := name if isinstance(name, str) else name[0]) not in graph.declared:
                    raise PriorError(f"{group} cannot have a prior; this model has {', '.join(graph.declared)}.")
            _graphs[key] = graph
        return _graphs[key]

    @cached_property
    def density(self) -> Density:
        return Density(self.graph, self.rows, self.scales, self.model.starts(self.rows, self.scales))

    def prior_draws(self, count: int, seed: int) -> Named | None:
        """Arrays (draw, …) of the reported parameters, or None if some prior has infinite mass."""
        with without_c_compiler():
            model = self._build()
            if model.potentials or any(isinstance(rv.owner.op, pm.Flat | pm.HalfFlat) for rv in model.free_RVs):
                return None
            names = self.graph.reported
            draws = pm.draw([model[name] for name in names], count, random_seed=seed, mode=Mode("py", None))
        return {name: values if count > 1 else values[None] for name, values in zip(names, draws, strict=True)}
