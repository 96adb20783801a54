"""What follows from a posterior's draws. It needs only NumPy and SciPy, so a saved run predicts without PyMC."""
