"""Whole profile likelihoods, for drawing.

A parameter's profile at a value b is the most that the log-likelihood can be with that parameter held at b. Every
function here returns it less the log-likelihood's highest value, so it is 0 at the MLE and negative elsewhere.
"""
