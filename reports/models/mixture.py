"""What the mixtures share: each row's group is hidden, and EM finds the maximum."""

from dataclasses import replace
from typing import Any

import numpy as np

from mle_reference import categorical
from reports.core.errors import InputError
from reports.core.numbers import count
from reports.core.parameters import Values
from reports.models.adapter import Data, Estimate, Extras, Finding
from reports.models.grouped import Grouped

MOST_MIXTURE_PARAMETERS = 3000  # their observed information is one dense matrix


class Mixture(Grouped):
    exchangeable = True

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(str(k + 1) for k in range(self.request.components))

    @property
    def subject(self) -> str:
        return f"{super().subject}, in {len(self.classes)} component{'s' * (len(self.classes) > 1)}"

    def check(self) -> None:
        super().check()
        if self.free_parameters > MOST_MIXTURE_PARAMETERS:
            raise InputError(
                f"This mixture would have {self.free_parameters:,} parameters, and the limit is "
                f"{MOST_MIXTURE_PARAMETERS:,}; use fewer columns or components."
            )

    def log_likelihoods(self, draws: Values, data: Data) -> np.ndarray:
        return np.concatenate([categorical.normalise_logs(joints, 1)[1] for joints in self.log_joints(data[0], draws)])

    def estimate_by_em(self, fit: Any) -> Estimate:
        optima = [optimum._asdict() for optimum in fit.optima]
        solver = {"solver": "em", "converged": fit.converged, "iterations": fit.iterations}
        solver |= {"starts": len(fit.climbs), "discarded": fit.discarded, "optima": optima}
        if fit.params is None:
            return Estimate({}, {}, np.nan, exists=False, solver=solver)
        lost = Finding("unconverged", f"EM was still climbing after {fit.iterations:,} iterations.")
        found = self.estimate_at(fit.params)
        return replace(found, solver=solver, state={"history": fit.history}, findings=[lost] * (not fit.converged))

    def extras(self, estimate: Estimate, draws: Values | None, scales: Values | None) -> Extras:
        solver = estimate.solver
        if not estimate.exists:
            return Extras()
        best, *others = solver["optima"]
        gaps = ", ".join(f"{best['log_likelihood'] - other['log_likelihood']:.3g}" for other in others[:5])
        found = (
            f"{len(others)} lower (by {gaps}{', …' * (len(others) > 5)} in log-likelihood)" if others else "no other"
        )
        lost = solver["discarded"]
        dropped = f"; {lost} {'was' if lost == 1 else 'were'} discarded as collapsed or spurious" * bool(lost)
        starts = count(solver["starts"], "start")
        return Extras([f"EM made {starts}{dropped}. Besides the best optimum it found {found}."])
