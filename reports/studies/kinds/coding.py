"""Learning as compression: each categorical column is coded three ways, decoded, and compared with what was sent.

Under the MLE the symbols cost n times their entropy, but the MLE must be sent too. The sequential Bayesian code
sends nothing else, and its length is −log₂ of the marginal likelihood: the price of learning is built in.
"""

import math
from typing import Any

import numpy as np

from mle_reference import information
from ppl_models.priors import Priors
from reports.core.errors import InputError
from reports.studies import codes
from reports.studies.experiment import Experiment, Outcome, Row, average
from reports.studies.request import StudyRequest
from reports.studies.source import Source

NAMES = {"huffman": "Huffman's code", "mle": "the arithmetic code under the MLE", "posterior": "the Bayesian code"}


class Coding(Experiment):
    """An outcome holds "bits" and "restored" as (column, coder), and the two yardsticks for each column."""

    usual_replicates = (1, 50)
    largest_default = 200_000

    def __init__(self, source: Source, request: StudyRequest) -> None:
        model = source.model
        self.columns = [column for column in model.outcomes(model.data) if column.levels]
        if not self.columns:
            raise InputError(
                f"{model.request.model} here models only numbers, and coding needs a column of categories; "
                "this study takes categorical, latent-class, a classifier or logistic."
            )
        super().__init__(source, request)
        from ppl_models.parts.probabilities import concentration

        self.alpha = float(concentration("p", [1], Priors(model.request.priors, model.request.smoothing))[0])

    def numbers(self) -> int:
        return 8 * len(self.columns)

    def default_sizes(self) -> list[int]:
        return [self.own_size // 30, self.own_size // 5, self.own_size, min(5 * self.own_size, self.largest_default)]

    def seconds(self, n: int) -> float:
        return (0.002 + 3e-5 * n) * len(self.columns)

    def replicate(self, n: int, index: int, rng: np.random.Generator) -> Outcome:
        model = self.source.real_or_simulated(n, rng)
        rows = np.arange(n) if model.weights is None else self.source.rows_of(np.arange(n))
        values = model.outcomes(model.data)
        coded = [self._coded(values[column][rows].astype(int), len(column.levels or ())) for column in self.columns]
        return {name: [one[name] for one in coded] for name in coded[0]}

    def _coded(self, codes_of_rows: np.ndarray, levels: int) -> Outcome:
        from ppl_models.categorical import log_marginal_likelihood

        symbols, counts = codes_of_rows.tolist(), np.bincount(codes_of_rows, minlength=levels)
        shared = codes.Shared(len(symbols), levels, self.alpha)
        messages = {coder: codes.compress(coder, symbols, counts.tolist(), shared) for coder in codes.CODERS}
        return {
            "bits": [len(bits) for bits in messages.values()],
            "restored": [codes.restore(coder, bits, shared) == symbols for coder, bits in messages.items()],
            "entropy": len(symbols) * information.entropy(counts),
            "marginal": -log_marginal_likelihood(counts, np.full(levels, self.alpha)) / math.log(2),
        }

    def summarise(self, outcomes: dict[int, Outcome]) -> dict[str, Any]:
        rows = [
            self._row(n, j, i, found)
            for n, found in outcomes.items()
            for j in range(len(self.columns))
            for i in range(len(codes.CODERS))
        ]
        notes = [
            "The real size codes the real columns, and other sizes simulated ones. " + self.source.truth_note,
            "Bits is the length of the whole message, with the model bits that send the counts. Huffman's code and "
            "the arithmetic code under the MLE (mle) need those; the sequential Bayesian code (posterior) does not. "
            "The receiver knows the number of rows and the levels.",
            "Entropy bits is n times the entropy of the column's own proportions. Marginal bits is −log₂ of the "
            f"marginal likelihood. Each column is coded alone, under a Dirichlet({self.alpha:g}) prior.",
        ]
        return {"conclusion": _conclusion(rows, self.nearest_size), "notes": notes, "rows": rows}

    def _row(self, n: int, j: int, i: int, found: Outcome) -> Row:
        column, coder = self.columns[j], codes.CODERS[i]
        header = codes.Shared(n, len(column.levels or ()), self.alpha).header_bits * (coder != "posterior")
        return {
            **{"n": n, "column": column.name, "method": coder, **average("bits", found["bits"][:, j, i])},
            **{"model_bits": header, "entropy_bits": found["entropy"][:, j].mean()},
            **{"marginal_bits": found["marginal"][:, j].mean(), "restored": found["restored"][:, j, i].all()},
            "replicates": self.replicates,
        }


def _conclusion(rows: list[Row], n: int) -> list[str]:
    def total(coder: str, field: str = "bits") -> float:
        return sum(row[field] for row in rows if row["n"] == n and row["method"] == coder)

    shortest, *others = sorted(codes.CODERS, key=total)
    against = " and ".join(f"{total(coder):,.0f} for {NAMES[coder]}" for coder in others)
    broken = [row["column"] for row in rows if not row["restored"]]
    return [
        f"At n = {n:,}, {NAMES[shortest]} is the shortest: {total(shortest):,.0f} bits, against {against}.",
        f"The entropy is {total('mle', 'entropy_bits'):,.1f} bits, but a code that reaches it must first spend "
        f"{total('mle', 'model_bits'):,.0f} on sending the MLE.",
        f"The Bayesian code takes {total('posterior'):,.1f} bits, and −log₂ of the marginal likelihood is "
        f"{total('posterior', 'marginal_bits'):,.1f}.",
        f"Column {broken[0]} was not restored." if broken else "Every message was decoded back to its column exactly.",
    ]


plan = Coding
