"""The check of totals by arm."""

import numpy as np

from reports.checks.statistic import DISPERSION, Statistic


def dispersion_within_arms(name: str, arm: np.ndarray, successes: np.ndarray, trials: np.ndarray) -> Statistic:
    """Pearson's chi-square of each set's rows about their own arm's rate, from `successes` as (set, row)."""
    arm_trials = np.bincount(arm, trials)[arm]
    rates = np.array([np.bincount(arm, one)[arm] for one in successes]) / arm_trials
    squares = (successes - trials * rates) ** 2 / np.maximum(trials * rates * (1 - rates), 1e-12)
    symptom = "varies more between the rows of an arm than one rate allows (overdispersion)"
    return Statistic(name, DISPERSION, np.cbrt(squares.mean(axis=1)), symptom)
