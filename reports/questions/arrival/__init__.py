"""Evidence as rows arrive: a hypothesis about a proportion, a mean or two arms, answered after every few rows.

Such a hypothesis depends on the rows only through each arm's totals, so no fit is repeated.

    stream       the rows in the file's order, and their running totals
    hypothesis   what any of these hypotheses offers, given totals; `of_proportions`, `of_means` and `of_log_odds` are
                 the three kinds
    recognition  which of them a question is, if any; `in_tables` and `in_regressions` make it a `Followed`
    series       the answers against n, for the page and for Python
    rules        when each school would first have stopped

`study stopping` gives simulated totals to the same hypotheses.
"""
