"""What the model files are written with: containers for data, and one way to declare each kind of parameter.

A declaration reads as its default prior. It also honours `Priors`, so that no model file branches on a preset.
"""

from ppl_models.parts.coefficients import MvNormal, MvStudentT, coefficients
from ppl_models.parts.covariance import inverse_wishart
from ppl_models.parts.probabilities import dirichlet, dirichlet_tables
from ppl_models.parts.rows import containers, weighted
from ppl_models.parts.scalars import positive, real

__all__ = [
    "MvNormal",
    "MvStudentT",
    "coefficients",
    "containers",
    "dirichlet",
    "dirichlet_tables",
    "inverse_wishart",
    "positive",
    "real",
    "weighted",
]
