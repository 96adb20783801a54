"""A run as ArviZ's DataTree: the draws alone, or with every group that ArviZ and PyMC ask for."""

import math
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from reports.analysis.bayesian import prior_draws, problem_of
from reports.analysis.run import Run
from reports.core.counts import rows_holding
from reports.core.errors import InputError
from reports.core.parameters import Layout, Values, draw_count, one_draw, pooled
from reports.models.adapter import Adapter
from reports.models.origin import Data

if TYPE_CHECKING:
    from xarray import Dataset, DataTree

MOST_NUMBERS = 2 * 10**8  # in the groups that hold a number for each draw and observation: 1.6 GB
OBSERVATION = "observation"  # the name of that dimension
WHOLE_ROW = "row"  # the log-likelihood's name, when it is of several columns together


def draws_tree(run: Run) -> "DataTree | None":
    """The groups posterior and sample_stats; None without a posterior."""
    if run.chains is None:
        return None
    from xarray import DataTree

    posterior = _parameters(run.model.layout, run.chains)
    return DataTree.from_dict({"posterior": posterior, "sample_stats": _by_draw(run.sample_stats)})


def full_tree(run: Run, most_draws: int | None) -> "DataTree":
    """All the groups, with at most `most_draws` evenly spaced draws of each chain."""
    from xarray import DataTree

    if run.chains is None:
        raise InputError("This run has no posterior draws to give to ArviZ.")
    model = run.model
    step = _thinning(model, run.sample_stats["diverging"].shape, most_draws)
    chains = {name: values[:, ::step] for name, values in run.chains.items()}
    stats = {name: values[:, ::step] for name, values in run.sample_stats.items()}
    shape = stats["diverging"].shape
    draws = pooled(chains) or {}
    rows = rows_holding(np.arange(model.size), model.weights)  # a row with a count of 3 is three observations
    observed = tuple(part[rows] for part in model.data)
    rng = np.random.default_rng(model.request.seed)

    outcomes = _outcomes(model, observed)
    pointwise = model.left_out_log_likelihood(draws, model.data)[:, rows].reshape(*shape, -1)
    groups = {
        **_for_pymc(run, chains),
        "sample_stats": _by_draw(stats),
        "log_prior": _by_draw({"total": stats["log_prior"]}),
        "log_likelihood": _by_draw({next(iter(outcomes)) if len(outcomes) == 1 else WHOLE_ROW: pointwise}, OBSERVATION),
        "observed_data": _dataset(outcomes, OBSERVATION),
        "posterior_predictive": _predictive(model, draws, shape, observed, rng),
    }
    if prior := prior_draws(run):
        groups["prior"] = _parameters(model.layout, {name: values[None] for name, values in prior.items()})
    return DataTree.from_dict(groups)


def _thinning(model: Adapter, shape: tuple[int, ...], most_draws: int | None) -> int:
    """The step between the draws that are kept. Raises InputError if the tree would be too large."""
    chains, draws = shape
    if most_draws is not None and most_draws < 1:
        raise InputError(f"draws must be at least 1, not {most_draws}.")
    step = math.ceil(draws / (most_draws or draws))
    for_each_draw = chains * model.size * (1 + len(model.outcomes(model.data)))
    if for_each_draw * math.ceil(draws / step) <= MOST_NUMBERS:
        return step
    affordable = MOST_NUMBERS // for_each_draw
    advice = f"call to_arviz(draws={affordable})" if affordable >= 10 else "use .posterior and .loo instead"
    raise InputError(
        f"A number for each draw and each of {model.size:,} observations would pass the limit of {MOST_NUMBERS:,}; "
        f"{advice}."
    )


def _dataset(arrays: Values, *dims: str) -> "Dataset":
    """Arrays of one shape, along numbered dimensions."""
    from xarray import Dataset

    sizes = zip(dims, next(iter(arrays.values())).shape, strict=True)
    return Dataset({name: (dims, array) for name, array in arrays.items()}, {d: np.arange(size) for d, size in sizes})


def _by_draw(arrays: Values, *dims: str) -> "Dataset":
    return _dataset(arrays, "chain", "draw", *dims)


def _parameters(layout: Layout, chains: Values) -> "Dataset":
    """The parameters with their labels.

    Of a matrix whose diagonal is constant, as a correlation matrix's is, only the pairs are given. ArviZ cannot draw
    the density of a constant. A tied covariance is given once, and of a diagonal one only the variances.
    """
    from arviz_base import dict_to_dataset

    arrays = dict(chains)
    dims: dict[Hashable, Sequence[Hashable]] = {}
    coords: dict[str, Any] = {}
    for block in layout.blocks.values():
        axes = block.distinct_axes
        arrays[block.name] = block.distinct(chains[block.name])
        if block.triangle:
            labels, _ = axes.values()
            first, second = np.triu_indices(len(labels), block.triangle)
            arrays[block.name] = chains[block.name][..., first, second]
            axes = {"pair": [f"{labels[i]}, {labels[j]}" for i, j in zip(first.tolist(), second.tolist(), strict=True)]}
        dims[block.name] = list(axes)
        coords |= {axis: list(labels) for axis, labels in axes.items()}
    return dict_to_dataset(arrays, dims=dims, coords=coords)


def _for_pymc(run: Run, chains: Values) -> dict[str, "Dataset"]:
    """The groups posterior and constant_data, as PyMC needs them to go on from these draws.

    PyMC draws any free variable that the posterior lacks from its prior, so each one is added, in the model's shape.
    """
    from arviz_base import dict_to_dataset

    layout, problem = run.model.layout, problem_of(run.model)
    posterior = _parameters(layout, chains)
    for name, values in problem.free_variables(chains).items():
        if name not in chains:
            posterior[name] = ("chain", "draw", *(f"{name}_dim_{j}" for j in range(values.ndim - 2))), values
        elif values.shape != chains[name].shape:  # a table of probabilities is one vector to PyMC
            cells = [layout.names[j].removeprefix(f"{name}[")[:-1] for j in layout.positions_of(name)]
            posterior = posterior.drop_dims(layout.blocks[name].axes).assign_coords(cell=cells)
            posterior[name] = ("chain", "draw", "cell"), values
    model = problem.build()
    constants = {variable.name: variable.get_value() for variable in model.data_vars}
    return {"posterior": posterior, "constant_data": dict_to_dataset(constants, sample_dims=[])}


def _outcomes(model: Adapter, data: Data) -> Values:
    """Each modelled column's numbers or level codes, under a name that a DataTree allows."""
    named: Values = {}
    for column, values in model.outcomes(data).items():
        name = column.name.replace("/", "_").replace("\0", "_")
        while name in ("chain", "draw", "sample", OBSERVATION, *named):
            name += "_"
        is_whole = (model.discrete or column.levels) and not np.isnan(values).any()
        named[name] = values.astype(int) if is_whole else values
    return named


def _predictive(
    model: Adapter, draws: Values, shape: tuple[int, ...], like: Data, rng: np.random.Generator
) -> "Dataset":
    """One simulated data set for each draw."""
    draws = model.as_sampled(draws)
    simulated = {name: np.empty((draw_count(draws), len(x)), x.dtype) for name, x in _outcomes(model, like).items()}
    for i in range(draw_count(draws)):
        for name, values in _outcomes(model, model.simulate(one_draw(draws, i), like, rng)).items():
            simulated[name][i] = values
    return _by_draw({name: sets.reshape(*shape, -1) for name, sets in simulated.items()}, OBSERVATION)
