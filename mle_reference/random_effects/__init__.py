"""The machinery of `multilevel`: rows summarised by group, the search for τ/σ, and intervals for few groups."""
