"""The two mixtures' posteriors in NumPy, for a batch of parameter values at once: their modes, and a sampler.

    family       what a kind of component must provide: `normals` and `classes` do
    labels       the hidden labels: summed out, averaged over or drawn
    mixture      the weights and the components together
    em, starts   climbing to a mode, and where to set out from
    search       all the modes that matter
    expansion    the log-likelihood of very many rows, near one mode
    jumps        Metropolis–Hastings moves between modes
    walkers      Gibbs sweeps and jumps, in turn

The PyMC models define the posteriors. `tests/ppl/test_mixture_density.py` holds this package to their densities.
"""
