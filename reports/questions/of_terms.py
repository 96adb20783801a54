"""The test of each term of a formula, given all the other terms but those that contain it (Type II)."""

from functools import cached_property

import numpy as np
from scipy import special

from mle_reference.hypotheses.coefficients import JointTest, chi_square_test
from ppl_models.summaries import densities, integrated_likelihood
from ppl_models.summaries.bayes_factors import STATED, WIDTHS
from reports.core.answer_records import Answer, TermRow
from reports.core.json_numbers import finite
from reports.inputs.terms import TermColumns
from reports.questions import evidence
from reports.questions.choice_of_pivot import pivot_of
from reports.questions.evidence import Evidence, none_because
from reports.questions.of_point import evidence_against
from reports.questions.sides import Sides
from reports.questions.testing_priors import TestingPrior

QUICK = 3e7  # rows × (coefficients² + 100), summed over the refits that count as quick


class TermTests:
    """If `quick`, a large model is not refitted. A term whose likelihood ratio is not known then has Wald's test."""

    def __init__(self, sides: Sides, quick: bool = False) -> None:
        model, origin = sides.regression, sides.formula_origin
        self.sides, self.model, self.quick = sides, model, quick
        self.terms = origin.design.terms()
        self.width = len(origin.design.names)
        self.names = [model.layout.names[j] for j in model.layout.positions_of("beta")]
        self._maxima: dict[frozenset[int], float] = {}
        if (maximum := sides.run.result.frequentist.log_likelihood) is not None:
            self._maxima[frozenset()] = maximum

    def _positions(self, columns: np.ndarray) -> np.ndarray:
        """Where these columns' coefficients are in β. With several classes, each has one for every column."""
        return (np.arange(0, len(self.names), self.width)[:, None] + columns).ravel()

    def _functions(self, term: TermColumns) -> np.ndarray:
        """The term's hypothesis, as uncorrelated functions. It is the model's own, whatever covariance tests it."""
        sides = self.sides
        functions = sides.usual_coefficients.type_two(self._positions(term.columns), self._positions(term.containing))
        return sides.coefficients.standardised(functions) if sides.is_robust else functions

    def _maximum_without(self, *columns: np.ndarray) -> float:
        key = frozenset(np.concatenate(columns).tolist())
        if key not in self._maxima:
            self._maxima[key] = self.model.maximum_on(np.setdiff1d(np.arange(self.width), list(key)))
        return self._maxima[key]

    def test(self, term: TermColumns) -> tuple[JointTest, str]:
        """The test, and its name."""
        coefficients, positions = self.sides.coefficients, self._positions(term.columns)
        wald = coefficients.joint_test(self._functions(term))
        if coefficients.method != "wald":
            return wald, "F" if coefficients.method == "t" else f"{coefficients.method} F"
        kept = self.width - (0 if len(term.containing) else len(term.columns))
        if len(self.terms) * len(self.model.data[0]) * (kept**2 + 100) > QUICK:
            known = self.sides.rows[self.names[positions[0]]].p_value  # under separation it is Firth's
            if len(positions) == 1 and not len(term.containing) and known and not self.sides.uses_firth:
                return chi_square_test(special.chdtri(1, known), 1), "likelihood ratio"
            if self.quick:
                return wald, "Wald"
        drop = self._maximum_without(term.containing) - self._maximum_without(term.containing, term.columns)
        return chi_square_test(2 * drop, len(positions)), "likelihood ratio"

    def rows(self) -> list[TermRow]:
        rows = []
        for term in self.terms:
            test, method = self.test(term)
            statistic, df_error, p_value = map(finite, (test.statistic, test.df_error, test.p_value))
            rows.append(TermRow(term.label, method, statistic, test.df, df_error, p_value))
        return rows

    def answers(self, text: str) -> list[Answer]:
        if self.sides.is_unidentified:
            note = "There is no test and no Bayes factor, because the data do not determine the coefficients."
            return [Answer(question=text, label=term.label, notes=[note]) for term in self.terms]
        answers = []
        for term, row in zip(self.terms, self.rows(), strict=True):
            found = self._evidence(term, row)
            notes = [*(self.sides.notes if self.sides.is_robust else []), *found.notes]
            if row.p_value is None:
                notes.append("There is no test: the coefficients' covariance is singular, as with too few clusters.")
            answers.append(
                Answer(
                    question=text,
                    label=term.label,
                    p_value=row.p_value,
                    method=row.method,
                    statistic=row.statistic,
                    df=row.df,
                    df_error=row.df_error,
                    **found.fields(),
                    notes=notes,
                )
            )
        return answers

    @cached_property
    def _testing_prior(self) -> TestingPrior:
        return TestingPrior(self.sides)

    def _evidence(self, term: TermColumns, row: TermRow) -> Evidence:
        positions = self._positions(term.columns)
        names = [self.names[j] for j in positions]
        if lack := evidence.ruled_out(names, self.sides):
            return lack
        functions = self._functions(term)
        if row.statistic is None or np.isnan(functions).any():
            return Evidence()
        if evidence.own_priors(self.sides).keys() & names:
            return self._under_own_priors(term, names, row)
        t = functions @ self.sides.coefficients.estimate
        if row.method == "likelihood ratio" and t.any():  # which measures the evidence better than Wald's statistic
            t *= np.sqrt(row.statistic / (t @ t))
        elif self.sides.is_robust and t.any():  # the test may have allowed for having few clusters
            t *= np.sqrt(row.df * row.statistic / (t @ t))
        return self._testing_prior.against_term(term, functions[:, positions], t, row.df_error or np.inf)

    def _under_own_priors(self, term: TermColumns, names: list[str], row: TermRow) -> Evidence:
        sides, own = self.sides, evidence.own_priors(self.sides)
        if len(term.containing):
            return none_because("your prior is for the model with the interaction, and a Type II test leaves that out")
        if len(names) == 1:
            return evidence_against(names[0], 0.0, pivot_of(names[0], sides), sides)
        priors = [density for name in names if name in own and (density := densities.of_prior(*own[name]))]
        if len(priors) < len(names):
            return none_because(
                "only some of the term's coefficients have a prior of yours; give one to all, or to none"
            )
        if sides.is_robust:
            return none_because("under your prior it would rest on the posterior, which assumes the model")
        draws = np.column_stack(list((sides.draws_of(names) or {}).values()))
        if len(draws) < 20 * len(names) ** 2 or not all(
            prior.quantiles[1] < 0 < prior.quantiles[-2] for prior in priors
        ):
            return none_because("too few draws lie near “no effect” to estimate the posterior's density there")
        log_factor = sum(prior.log_density(np.zeros(1))[0] for prior in priors)
        log_factor -= integrated_likelihood.log_density_at_zero(draws, row.df_error or np.inf)
        error = (len(names) + abs(log_factor) + row.df * (row.statistic or 0)) / np.sqrt(
            evidence.effective_draws(sides)
        )
        words = ", ".join(dict.fromkeys(str(own[name]) for name in names))
        by_width = np.where(np.arange(len(WIDTHS)) == STATED, log_factor, np.nan)
        return Evidence(by_width, f"your prior {words} on each coefficient (approximate)", error)
