"""Maximum-likelihood solvers derived by hand, one module for each model: `from mle_reference import normal`.

Every model keeps one contract, on plain arrays. `data` is `x`, `X`, or `X, y`, and `weights` are frequency weights.

    Params                                     the parameters, as a named tuple
    fit(*data, weights=None, …)                the estimate, without its intervals: `Params`, or a record with `.params`
    log_likelihood(params, *data)              each row's, shape (n,); or (draws, n) if the arrays of `params` have a
                                               first axis of draws
    row_scores(params, *data)                  each row's gradient of that, shape (n, parameters)
    covariance(params, *data, weights=None)    the estimate's covariance matrix, shape (parameters, parameters)
    intervals(params, *data, weights=None)     standard errors and confidence intervals; the regressions take their
                                               `fit` in place of `params`, and `linear` needs nothing else
    simulate(params, n, rng)                   new rows; the regressions take X in place of n

Scores and covariances list the fields of `Params` in order, each with its last axis fastest, as `numerics.flat.flatten`
does. That includes every probability of a table, and both halves of a covariance matrix. Those are not all free, so
`covariance` can be singular. A score is the gradient after tables are rescaled to sum to 1 and matrices made symmetric.

The diagonal of `covariance` holds the squares of the standard errors that `intervals` gives. It is 0 for a parameter
that is held fixed (a given class prior, or a probability of 0 or 1), and NaN for one that has no estimate.

The rows of `multilevel` are not independent, so its `log_likelihood` and `row_scores` have a term for each group. Its
data are `X, y, group`, and any known standard errors.

Valid rows that have no estimate raise `numerics.errors.NoEstimate`, and wrong arguments any other `ValueError`.

The folders hold the machinery. Each imports only from those before it, and none imports a model:
`numerics`, `optimize`, `uncertainty`, `hypotheses`, `regression`, the module `em`, `mixtures` and `random_effects`,
and `profiles`.
"""
