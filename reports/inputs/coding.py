"""The columns of a design matrix, as products of the columns of its factors."""

from typing import NamedTuple

import numpy as np


class Part(NamedTuple):
    """One column of one factor. A column of the design is a product of parts."""

    name: str
    factor: int
    position: int  # of the level, or of the column in a basis
    is_level: bool
    negative: int | None = None  # under sum coding, the level that is coded -1

    def of(self, values: np.ndarray) -> np.ndarray:
        """Its column, from its factor's values."""
        if not self.is_level:
            return values if values.ndim == 1 else values[:, self.position]
        indicator = values == self.position
        return indicator if self.negative is None else indicator.astype(float) - (values == self.negative)


type Product = tuple[Part, ...]


def name_of(product: Product) -> str:
    return ":".join(part.name for part in product) or "Intercept"
