"""Statistics that compare the real data with data simulated from a fit. They take arrays and labels, and no model."""
