"""Maximum-likelihood solvers derived by hand, one module for each model.

A model's module has `fit`, `log_likelihood` (one value for each row), `simulate` and `intervals`. All work on plain
arrays, and `weights` always means frequency weights. Import the ones you need: `from mle_reference import normal`.
"""
