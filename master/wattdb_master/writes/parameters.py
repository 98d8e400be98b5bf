"""A statement's parameters as the columns of a table, which has a row for each run."""

import pyarrow as pa

from wattdb_common.quoting import quote_name
from wattdb_master.planner.parameters import Placeholders, names_of
from wattdb_master.writes.phrases import Phrase


class ParameterColumns:
    """Give it the statement's phrases in their order, since a `?` is known by its place."""

    def __init__(self, parameters: pa.RecordBatch) -> None:
        self.names = list(map(_column_name, names_of(parameters)))
        self.rows = parameters.rename_columns(self.names)
        self._placeholders = Placeholders()

    def within(self, phrase: Phrase) -> str:
        """Its text, with a column in the place of each parameter."""
        return self._placeholders.replace(
            str(phrase), lambda name: f"({quote_name(_column_name(name))})"
        )

    @property
    def all_used(self) -> bool:
        return set(map(_column_name, self._placeholders.names)) == set(self.names)


def _column_name(parameter: str) -> str:
    return f"parameter {parameter}"
