"""A statement's parameters as the columns of a table, which has a row for each run."""

import pyarrow as pa

from wattdb_common.quoting import quote_name
from wattdb_master.planner.parameters import names_of
from wattdb_master.writes.phrases import Phrase


class ParameterColumns:
    """Give it the statement's phrases in their order, since a `?` is known by its place."""

    def __init__(self, parameters: pa.RecordBatch) -> None:
        self.names = [f"parameter {name}" for name in names_of(parameters)]
        self.rows = parameters.rename_columns(self.names)
        self._used: set[str] = set()
        self._highest = 0

    def within(self, phrase: Phrase) -> str:
        """Its text, with a column in the place of each parameter."""
        return phrase.with_parameters(self._column)

    @property
    def all_used(self) -> bool:
        return self._used == set(self.names)

    def _column(self, label: str) -> str:
        label = label or str(self._highest + 1)
        if label.isdecimal():
            self._highest = max(self._highest, int(label))
        self._used.add(f"parameter {label}")
        return f"({quote_name(f'parameter {label}')})"
