"""The figures of each kind of study, drawn from its records alone with `reports.figures`."""
