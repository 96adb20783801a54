"""The exceptions that mean "no estimate". Any other `ValueError` means that the arguments were wrong."""


class NoEstimate(ValueError):
    """The rows are valid, but have no estimate: they hold one class only, say, or are too few.

    A simulation may catch this, and count the data set as one on which maximum likelihood has no answer.
    """


class Collinear(NoEstimate):
    """`column` is a linear combination of the earlier columns `others`; with no others, it is all zeros."""

    def __init__(self, column: int, others: tuple[int, ...]) -> None:
        super().__init__(column, others)
        self.column = column
        self.others = others

    def __str__(self) -> str:
        cause = f"a linear combination of columns {list(self.others)}" if self.others else "all zeros"
        return f"column {self.column} of X is {cause}, so its coefficient is not identified"
