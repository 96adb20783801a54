"""Methods that maximise a log-likelihood."""
