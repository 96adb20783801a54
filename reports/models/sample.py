"""What the models of one numeric column share."""

from functools import cached_property

from reports.errors import InputError
from reports.inputs import Kind
from reports.models.adapter import Adapter, Data
from reports.request import Request


class SingleColumn(Adapter):
    @classmethod
    def wanted(cls, request: Request) -> list[tuple[str, Kind]]:
        if len(request.columns) != 1:
            raise InputError(f"{request.model} takes one column, not {len(request.columns)}; mvnormal takes several.")
        return super().wanted(request)

    @cached_property
    def data(self) -> Data:
        return (self.rows.values[self.names[0]],)
