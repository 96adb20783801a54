"""A model, its data and its priors: all that defines a posterior."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pymc as pm

from ppl_models.arrays import Array, Named, row_weights
from ppl_models.engine import conflict
from ppl_models.engine.density import Density
from ppl_models.engine.graph import Graph, without_c_compiler
from ppl_models.engine.hamiltonian import Gradient
from ppl_models.engine.long_density import LongDensity, is_long
from ppl_models.engine.mode import Mode, find_mode, find_modes, first_whitening
from ppl_models.engine.sampling import Chains, Factor, Map, Progress, Settings
from ppl_models.errors import NoPosterior
from ppl_models.mixtures.mixture import Mixture
from ppl_models.mixtures.search import Search
from ppl_models.parts.rows import UNCOMPILED, contents
from ppl_models.preparation.propriety import Improper, always_proper
from ppl_models.priors import DEFAULT, PriorError, Priors
from ppl_models.summaries.families import Family


@dataclass(frozen=True)
class Hooks:
    """What `infer` needs to know of a model besides its `build`. Only the first two are required."""

    # (*data, weights, priors) → the scales: what the priors take from the data.
    prior_scales: Callable[..., Named]

    # (rows, scales) → rough parameter values from which to look for the mode. If the user has given priors, the
    # first must be near the likelihood's maximum.
    starts: Callable[[Named, Named], list[Named]]

    # (*data, weights) → fewer rows with the same likelihood, under the names that `build` gives them, and "weights".
    # By default the rows stay as they are.
    compress: Callable[..., Named] | None = None

    # (rows, scales, priors) → why the posterior has infinite mass, if it has.
    improper: Callable[[Named, Named, Priors], Improper | None] = always_proper

    # For a mixture: (one value of the parameters, scales) → the order in which to number its components.
    component_order: Callable[[Named, Named], Array] | None = None

    # For a mixture: (rows, scales, priors) → its posterior in the form that its own search and sampler need, or None.
    mixture: Callable[[Named, Named, Priors], Mixture | None] | None = None

    # A search for the MAP, in place of `samplers.general.find_map`.
    find_map: Callable[["Problem"], Map | None] | None = None

    # The posterior as independent factors of known form, which give exact draws and the MAP. None if the user's
    # priors spoil that form.
    factors: Callable[["Problem"], list[Factor] | None] | None = None

    # (problem, settings, progress) → runs of a sampler of the model's own, if one suits the problem. If none passes the
    # diagnostics, the general samplers follow.
    first_attempts: Callable[["Problem", Settings, Progress], Iterable[Chains]] | None = None

    # (problem, a central point) → a gradient that is quicker than the model's own, and may be rough, or None.
    rough_gradient: Callable[["Problem", Array], Gradient | None] | None = None

    # Whether the log-likelihood is concave in all the parameters but one scale, as that of a regression is.
    is_concave: bool = False

    # For a regression: a row's score and information in its linear predictors, which make a long table quick.
    family: Family | None = None


class Model(Protocol):
    """What a model's file provides."""

    @property
    def build(self) -> Callable[..., pm.Model]:
        """(*data, weights, priors, scales) → the PyMC model."""

    @property
    def HOOKS(self) -> Hooks: ...


_graphs: dict[tuple[Any, ...], Graph] = {}


@dataclass(frozen=True)
class Problem:
    """A model, with its data and priors.

    `data` are all the positional arguments of the model's `build`. The priors are scaled to the data, unless `frozen`
    holds the `scales` of another problem.
    """

    model: Model
    data: tuple[Any, ...]
    weights: Array | None = None
    priors: Priors = DEFAULT
    frozen: Named | None = field(default=None, repr=False)

    @property
    def hooks(self) -> Hooks:
        return self.model.HOOKS

    @cached_property
    def _weights(self) -> Array:
        return row_weights(self.weights, len(self.data[0]))

    @cached_property
    def scales(self) -> Named:
        """The numbers that the priors take from the data."""
        return self.frozen or self.hooks.prior_scales(*self.data, weights=self._weights, priors=self.priors)

    @cached_property
    def rows(self) -> Named:
        """The rows that the samplers see, with their "weights". They have the same likelihood as the data."""
        if self.hooks.compress is None:
            arrays = contents(self._build(self.data, None))
            return {name: arrays[name] for name in arrays if name not in self.scales} | {"weights": self._weights}
        compressed = self.hooks.compress(*self.data, weights=self._weights)
        return {name: np.asarray(values) for name, values in compressed.items()}

    @cached_property
    def improper(self) -> Improper | None:
        """Why the posterior has infinite mass, or None if it is proper."""
        return self.hooks.improper(self.rows, self.scales, self.priors)

    @cached_property
    def graph(self) -> Graph:
        """The model's density as a PyTensor graph. All problems of the same structure share one."""
        key = self._structure()
        if key not in _graphs:
            with without_c_compiler():
                graph = Graph(self._build_on_two_rows(), self.scales)
            for target in self.priors.custom:
                name = target if isinstance(target, str) else target[0]
                if name not in graph.declared:
                    raise PriorError(f"{name} cannot have a prior; this model has {', '.join(graph.declared)}.")
            _graphs[key] = graph
        return _graphs[key]

    @cached_property
    def density(self) -> Density:
        """The posterior density on these rows, as fast functions of unconstrained points."""
        graph = self.graph
        starts = self.hooks.starts(self.rows, self.scales)
        if self.hooks.family and is_long(self.rows, starts[0]["beta"].size):
            return LongDensity(graph, self.rows, self.scales, starts, self.hooks.family)
        return Density(graph, self.rows, self.scales, starts)

    @cached_property
    def modes(self) -> list[Mode]:
        """The mode that each start leads to, and then any others that the user's priors give rise to.

        They are modes of the density that is sampled or, if that is improper, of the MAP's.
        """
        if self.search and not self.improper:
            return self._modes_from(self.search.near_highest())
        modes = find_modes(self.density, jacobian=not self.improper)
        if not self.improper and not any(np.isfinite(mode.log_density) for mode in modes):
            raise NoPosterior("The posterior density is not finite at any starting point.")
        if self.search:  # under a flat prior, the modes under the default one are good places to start
            return modes + self._modes_from(self.search.near_highest(within=np.inf))
        return modes if self.improper else modes + conflict.other_modes(self.density, modes, self.hooks.is_concave)

    def _modes_from(self, starts: list[Named]) -> list[Mode]:
        density = self.density
        whitenings = [first_whitening(density.point_at(start), density.units) for start in starts]
        return [find_mode(density, whitening, jacobian=not self.improper) for whitening in whitenings]

    @cached_property
    def search(self) -> Search | None:
        """A mixture's modes, by its own search. None for any other model."""
        mixture = self.hooks.mixture(self.rows, self.scales, self.priors) if self.hooks.mixture else None
        return Search(mixture, self.hooks.starts(self.rows, self.scales)) if mixture else None

    def component_order(self, values: Named) -> Array:
        """The order in which to number a mixture's components, at one value of the parameters."""
        assert self.hooks.component_order is not None
        return self.hooks.component_order(values, self.scales)

    @cached_property
    def factors(self) -> list[Factor] | None:
        """The posterior's independent factors, if they have a known form under these priors."""
        return self.hooks.factors(self) if self.hooks.factors else None

    def build(self) -> pm.Model:
        """The ordinary PyMC model, on all the rows."""
        return self._build(self.data, self.weights)

    def free_variables(self, draws: Named) -> Named:
        """The PyMC model's free variables behind draws of the reported parameters, both as arrays (chain, draw, …)."""
        shape = next(iter(draws.values())).shape[:2]
        with without_c_compiler(), np.errstate(all="ignore"):
            density = self.density
            shapes = {name: value.shape[1:] for name, value in density.parameters(density.starts[0][None]).items()}
            starts = [
                density.free_values({name: draws[name][index].reshape(shapes[name]) for name in self.graph.declared})
                for index in np.ndindex(shape)
            ]
        stacks = (np.array([start.value for start in of_variable]) for of_variable in zip(*starts, strict=True))
        names = (variable.name for variable in self.graph.model.free_RVs)
        return {name: stack.reshape(*shape, *stack.shape[1:]) for name, stack in zip(names, stacks, strict=True)}

    def prior_draws(self, count: int, seed: int) -> Named | None:
        """Arrays (draw, …) of the reported parameters from their prior, or None if some prior has infinite mass."""
        with without_c_compiler():
            model = self._build_on_two_rows()
            if model.potentials or any(isinstance(rv.owner.op, pm.Flat | pm.HalfFlat) for rv in model.free_RVs):
                return None
            names = self.graph.reported
            draws = pm.draw([model[name] for name in names], count, random_seed=seed, mode=UNCOMPILED)
        return {name: values if count > 1 else values[None] for name, values in zip(names, draws, strict=True)}

    def _build_on_two_rows(self) -> pm.Model:
        """The PyMC model on the first two rows. That is enough for its graph, which takes the rows as inputs."""
        head = [part[:2] if isinstance(part, np.ndarray) else part for part in self.data]
        return self._build(head, None)

    def _build(self, data: Sequence[Any], weights: Array | None) -> pm.Model:
        with pm.Model(model=None):  # or the variables would be added to any model that the caller has open
            return self.model.build(*data, weights=weights, priors=self.priors, scales=self.scales)

    def _structure(self) -> tuple[Any, ...]:
        """All that the graph depends on: the model, its options, the priors, and something of the scales' shapes."""
        options = tuple(None if part is None else _option_key(part) for part in self.data)
        scale_key = _exact_shape if self.priors.custom else _rough_size
        shapes = tuple(scale_key(np.asarray(value)) for value in self.scales.values())
        return self.model, options, self.priors.preset, tuple(self.priors.custom.items()), shapes


def _option_key(argument: Any) -> str:
    """An argument of `build` as text. Arrays are inputs of the graph, so they all give the same."""
    return "array" if isinstance(argument, np.ndarray) else repr(argument)


def _exact_shape(scale: Array) -> Hashable:
    """The shape, and the values too if they are positions. The user's own priors write both into the graph."""
    return scale.shape, scale.tobytes() if scale.dtype.kind == "i" else None


def _rough_size(scale: Array) -> Hashable:
    """Whether the array is empty, a vector of one, or anything else. A model's graph may differ for the first two."""
    return min(scale.size, 2 if scale.ndim == 1 else 1)
