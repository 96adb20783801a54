"""The conclusion of a coding study."""

from reports.studies.records.coding_records import CODERS, CodingRow

NAMES = {"huffman": "Huffman's code", "mle": "the arithmetic code under the MLE", "posterior": "the Bayesian code"}


def conclusion(rows: list[CodingRow], n: int) -> list[str]:
    """Return sentences on the lengths at size n, summed over the columns, and on whether all were decoded."""
    by_coder = {coder: [row for row in rows if row.n == n and row.method == coder] for coder in CODERS}
    bits = {coder: sum(row.bits for row in by_coder[coder]) for coder in CODERS}
    entropy_bits = sum(row.entropy_bits for row in by_coder["mle"])
    model_bits = sum(row.model_bits for row in by_coder["mle"])
    marginal_bits = sum(row.marginal_bits for row in by_coder["posterior"])

    shortest, *others = sorted(CODERS, key=lambda coder: bits[coder])
    against = " and ".join(f"{bits[coder]:,.0f} for {NAMES[coder]}" for coder in others)
    decoding = "Every message was decoded back to its column exactly."
    if broken := [row.column for row in rows if not row.restored]:
        decoding = f"Decoding did not give back column {broken[0]}."
    return [
        f"At n = {n:,}, {NAMES[shortest]} is the shortest: {bits[shortest]:,.0f} bits, against {against}.",
        f"The entropy is {entropy_bits:,.1f} bits, but a code that reaches it must first spend "
        f"{model_bits:,.0f} bits on sending the MLE.",
        f"The Bayesian code takes {bits['posterior']:,.1f} bits, and −log₂ of the marginal likelihood is "
        f"{marginal_bits:,.1f}.",
        decoding,
    ]
