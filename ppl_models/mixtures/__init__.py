"""The two mixtures' posteriors in NumPy, for a batch of parameter values at once: their modes, and a sampler.

    family       what a kind of component must provide: `normals` and `classes` do
    labels       the hidden labels: summed out, replaced by their expectations, or drawn
    mixture      the weights and the components together
    em, starts   EM from a starting point to a mode, and the starting points
    search       the highest mode, and the others that hold posterior mass
    expansion    the log-likelihood of very many rows, near one mode
    jumps        Metropolis–Hastings moves between modes
    walkers      Gibbs sweeps and jumps, in turn

The PyMC models define the posteriors. `tests/ppl/test_mixture_density.py` checks this package against them.
"""
