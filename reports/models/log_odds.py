"""What logistic regression shares with its variant for --trials: the linear predictor is one event's log odds."""

import numpy as np
from scipy.special import expit

from mle_reference import logistic
from ppl_models.summaries.linear_predictor import LinearPredictor
from reports.core.parameters import Values, thinned
from reports.models.capabilities import Descends
from reports.models.fits import Fits
from reports.models.generalised import Generalised

PREDICTIVE_DRAWS = 4000


class LogOdds(Generalised, Descends):
    ratio_name = "odds ratio"

    def mean(self, X: np.ndarray, values: Values) -> np.ndarray:
        return expit(self.linear_predictor(X, values))

    def mean_interval(self, X: np.ndarray, fits: Fits) -> np.ndarray:
        """Under separation there is only the limit of the probability, with no interval."""
        if np.isnan(fits.mle["beta"]).any():
            return np.outer([1, np.nan, np.nan], logistic.predict(self._newton_fit, X))
        return np.array(logistic.mean_interval(self.params(fits.mle), fits.state["covariance"], X, self.request.level))

    def _posterior_log_odds(self, X: np.ndarray, draws: Values) -> LinearPredictor:
        return LinearPredictor(X, thinned(draws, PREDICTIVE_DRAWS)["beta"])
