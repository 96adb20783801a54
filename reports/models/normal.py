"""Adapter for a normal sample."""

from reports.models.sample import SingleColumn
from reports.parameters import Block


class Model(SingleColumn):
    def blocks(self) -> list[Block]:
        return [Block("mu"), Block("sigma")]
