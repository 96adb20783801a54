"""NUTS by nutpie, in whitened coordinates, on a gradient that Numba compiles once for each model."""

from collections.abc import Callable
from functools import cache

import numpy as np
import nutpie
import pytensor
from nutpie.compiled_pyfunc import from_pyfunc

from ppl_models.arrays import Array
from ppl_models.engine.density import Density
from ppl_models.engine.mode import Whitening
from ppl_models.engine.sampling import Progress, Settings, Trace
from ppl_models.engine.staging import Staged
from ppl_models.engine.threads import allowed_threads
from ppl_models.errors import NoPosterior

# For each attempt: tuning steps and target acceptance.
ATTEMPTS = ((200, 0.85), (600, 0.95), (1000, 0.99))
THREADED_FROM = 4000  # numbers in one evaluation; with fewer, the chains would only queue for Python's lock


def sample(density: Density, whitening: Whitening, settings: Settings, attempt: int, progress: Progress) -> Trace:
    """The chains. Each later attempt tunes for longer, takes smaller steps and draws more."""
    progress("Compiling the gradient (slow only the first time)", 0.0)
    prepared = [np.array(x, order="C") for x in density.prepared(density.graph.gradient)]
    compiled = _compiled(density.graph.gradient, whitening.centre, prepared)

    def log_density(z: Array) -> tuple[float, Array]:
        try:
            value, gradient = compiled(whitening.point(z), *prepared)
        except (np.linalg.LinAlgError, ArithmeticError):  # far out in a tail; any exception would crash nutpie
            return -np.inf, np.zeros_like(z)
        return float(value), whitening.gradient(gradient)

    model = from_pyfunc(
        density.size,
        make_logp_fn=lambda: log_density,
        make_expand_fn=lambda *_: lambda z: {"z": z.copy()},
        expanded_dtypes=[np.dtype("float64")],
        expanded_shapes=[(density.size,)],
        expanded_names=["z"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(-1.5, 1.5, density.size),
    )
    tune, target = ATTEMPTS[attempt]
    draws = settings.draws_at(attempt)
    running = nutpie.sample(
        model,
        draws=draws,
        tune=tune,
        chains=settings.chains,
        cores=allowed_threads() if density.cost >= THREADED_FROM else 1,
        seed=int(np.random.default_rng([settings.seed, attempt]).integers(1, 2**62)),
        target_accept=target,
        save_warmup=False,
        progress_bar=False,
        progress_callback=lambda chains: progress(
            "Sampling by NUTS", sum(chain.finished_draws for chain in chains) / (settings.chains * (tune + draws))
        ),
        blocking=False,
    )
    try:
        trace = running.wait()
    except KeyboardInterrupt:
        running.cancel()
        raise
    except RuntimeError as error:
        if "All initialization points failed" not in str(error):  # nutpie has no exception of its own for this
            raise
        raise NoPosterior("NUTS found no point of finite density to start from.") from None
    points = whitening.point(trace.posterior["z"].values)
    terms = density.terms(points.reshape(-1, density.size)).reshape(*points.shape[:2], -1)
    details = {"gradients_per_draw": float(trace.sample_stats["n_steps"].mean()), "target_accept": target}
    return Trace(points, terms, trace.sample_stats["diverging"].values.astype(bool), details)


def _compiled(staged: Staged, point: Array, prepared: list[Array]) -> Callable[..., tuple[Array, Array]]:
    """The log density and its gradient, as one compiled function.

    Numba loads or compiles it at the first call. A damaged cache can fail in any way, and is then left out.
    """
    try:
        _function(staged, cached=True)(point, *prepared)
    except Exception:
        with pytensor.config.change_flags(numba__cache=False):
            _function(staged, cached=False)(point, *prepared)
        return _function(staged, cached=False)
    return _function(staged, cached=True)


@cache
def _function(staged: Staged, cached: bool) -> Callable[..., tuple[Array, Array]]:
    """The Numba function, without fastmath. With it, fresh and cached code would round, and so draw, differently."""
    with pytensor.config.change_flags(numba__fastmath=False):
        inputs = [*staged.arguments, *staged.prepared]
        function = pytensor.function(inputs, staged.outputs, mode="NUMBA", on_unused_input="ignore").vm.jit_fn
    function.targetoptions["nogil"] = True  # Numba reads this when it compiles, at the first call
    return function
