"""Learning as compression: each categorical column is coded three ways, decoded, and compared with what was sent.

Under the MLE the symbols cost n times their entropy, but the MLE must be sent too. The sequential Bayesian code
sends nothing else, and its length is −log₂ of the marginal likelihood. That is longer than the entropy, because its
first predictions are poor.
"""

import math
from collections.abc import Iterator

import numpy as np

from mle_reference import information
from ppl_models.priors import Priors
from ppl_models.summaries.independence import log_marginal_likelihood
from reports.core.counts import rows_holding
from reports.core.errors import InputError
from reports.inputs import Column
from reports.studies.conclusions.coding_conclusion import conclusion
from reports.studies.experiment import Experiment, Measurements, Replicate
from reports.studies.kinds import coders
from reports.studies.monte_carlo import average
from reports.studies.records.coding_records import CODERS, CodingResults, CodingRow
from reports.studies.source import Source
from reports.studies.study_request import StudyRequest


class Coding(Experiment):
    """A replicate measures "bits" and "restored" as (column, coder), and "entropy" and "marginal" for each column."""

    default_replicates = (1, 50)
    largest_default = 200_000

    def __init__(self, source: Source, request: StudyRequest) -> None:
        model = source.model
        self.columns = [column for column in model.outcomes(model.data) if column.levels]
        if not self.columns:
            raise InputError(
                f"{model.request.model} here models only numbers, and coding needs a column of categories; "
                "this study takes categorical, latent-class, a classifier or logistic, with no --trials."
            )
        self.gaps = source.origin.rows.gaps
        super().__init__(source, request)
        from ppl_models.parts.probabilities import concentration  # loads PyMC

        self.alpha = float(concentration("p", [1], Priors(model.request.priors, model.request.smoothing))[0])

    def numbers_per_replicate(self) -> int:
        return 8 * len(self.columns)

    def default_sizes(self) -> list[int]:
        base = self.base_size
        return [base // 30, base // 5, base, min(5 * base, self.largest_default)]

    def seconds_per_replicate(self, n: int) -> float:
        return (0.002 + 3e-5 * n) * len(self.columns)

    def replicate(self, n: int, index: int, rng: np.random.Generator) -> Replicate:
        model = self.source.real_or_simulated(n, rng)
        rows = rows_holding(np.arange(n), model.weights)
        values = model.outcomes(model.data)
        by_column = [
            _measure(_symbols(column, values[column][rows]), self._agreed(n, column)) for column in self.columns
        ]
        return {name: np.array([one[name] for one in by_column]) for name in by_column[0]}

    def _agreed(self, n: int, column: Column) -> coders.Agreed:
        extra = 1 if column.name in self.gaps else 0
        return coders.Agreed(n, len(column.levels or ()) + extra, self.alpha)

    def summarise(self, by_size: dict[int, Measurements]) -> CodingResults:
        rows = [row for n, measured in by_size.items() for row in self._rows(n, measured)]
        notes = [
            self.source.real_or_simulated_note,
            "The receiver knows only the number of rows and the levels. Huffman's code and the arithmetic code under "
            "the MLE (“mle”) are built from the counts, so the counts are sent first, in the “model bits”. The "
            "Bayesian code (“posterior”) sends no counts: both ends predict each row from the rows before it.",
            "“Bits” is the length of the whole message, with any model bits. “Entropy bits” is n times the entropy of "
            "the column's own proportions. “Marginal bits” is −log₂ of the marginal likelihood, which is the "
            f"probability of the whole column under a Dirichlet({self.alpha:g}) prior. Each column is coded alone.",
        ]
        if self.gaps:
            notes.append("A missing answer is coded as one more level of its column.")
        return CodingResults(conclusion(rows, self.nearest_size), notes, rows)

    def _rows(self, n: int, measured: Measurements) -> Iterator[CodingRow]:
        for j, column in enumerate(self.columns):
            for i, coder in enumerate(CODERS):
                bits = average(measured["bits"][:, j, i])
                yield CodingRow(
                    n=n,
                    column=column.name,
                    method=coder,
                    bits=bits.mean,
                    bits_mcse=bits.mcse,
                    model_bits=0 if coder == "posterior" else self._agreed(n, column).header_bits,
                    entropy_bits=measured["entropy"][:, j].mean(),
                    marginal_bits=measured["marginal"][:, j].mean(),
                    restored=bool(measured["restored"][:, j, i].all()),
                    replicates=self.replicates,
                )


def _symbols(column: Column, codes: np.ndarray) -> np.ndarray:
    """Return the number of each row's level. A missing answer comes after the last level."""
    return np.nan_to_num(codes, nan=len(column.levels or ())).astype(int)


def _measure(column: np.ndarray, agreed: coders.Agreed) -> Replicate:
    """Return the measurements of one column, given the number of each row's level."""
    symbols = column.tolist()
    counts = np.bincount(column, minlength=agreed.levels)
    messages = {coder: coders.compress(coder, symbols, counts.tolist(), agreed) for coder in CODERS}
    return {
        "bits": [len(message) for message in messages.values()],
        "restored": [coders.restore(coder, message, agreed) == symbols for coder, message in messages.items()],
        "entropy": agreed.n * information.entropy(counts),
        "marginal": -log_marginal_likelihood(counts, np.full(agreed.levels, agreed.alpha)) / math.log(2),
    }
