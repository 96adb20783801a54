"""The one error that is a statistical result, and not a mistake."""


class NoPosterior(ValueError):
    """These rows give no posterior: there is nothing to scale a prior to, or no finite density to start from."""
