"""What the mixtures need besides their own equations.

`mixture` and `search` serve both. Each model then has its `_steps` (the E-step and M-step for many starts at once), its
`_search` (from the data to the best maximum) and its `_information` (the covariance of the estimates).
`covariance_structures` serves the Gaussian mixture and the Bayes classifier.
"""
