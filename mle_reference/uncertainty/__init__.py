"""Standard errors, covariances and confidence intervals."""
