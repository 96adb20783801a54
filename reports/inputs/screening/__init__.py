"""Finding the rows that are not observations: labels, notes, totals and statistics.

There is one rule. A row is suspect if it is unlike the other rows of its columns, or can be computed from them, beyond
what chance would give. Each sign is weighed in digits: one that chance shows once in 10ᵈ rows is worth d digits.
No sign is enough alone, so a firm called Total stays, and so does a 3 below a 1 and a 2.
"""
