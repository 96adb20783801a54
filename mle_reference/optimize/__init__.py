"""Methods that maximise a log-likelihood. They know a model only as a `likelihood.Likelihood`."""
