"""The experiments: one `Experiment` for each kind of study."""
