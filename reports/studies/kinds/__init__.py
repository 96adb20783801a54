"""One file for each kind of study, with a function `plan(source, request)` that returns an `Experiment`."""
