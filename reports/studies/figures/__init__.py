"""One file for each kind of study, with a function `figures(result)` that draws from study.json alone."""
