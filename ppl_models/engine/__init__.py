"""The machinery that fits any of the models: its density as fast functions, its mode, and general samplers."""
