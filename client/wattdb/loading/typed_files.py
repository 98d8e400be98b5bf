"""Parquet and JSON, which say something of their own types."""

import json
import re
from collections.abc import Mapping

import duckdb

from wattdb.loading.data_file import Column, Content, DataFile
from wattdb.loading.sources import Source
from wattdb_common.errors import InvalidError
from wattdb_common.quoting import quote_text

_JSON_LARGE_BYTES = 2**20
_JSON_CHECKED_MAX = 64_000_000
_NOT_SPACE = re.compile(r"\S")


class ParquetFile(DataFile):
    def __init__(self, source: Source, engine: duckdb.DuckDBPyConnection) -> None:
        super().__init__(source, engine)
        reader = f"read_parquet({source.for_duckdb().path_sql})"
        try:
            described = engine.execute(f"DESCRIBE FROM {reader}").fetchall()
        except duckdb.Error as error:
            raise self.explain(error) from None
        self.columns = [Column(name, Content.TYPED, _storable(t)) for name, t, *_ in described]
        self.rows = self._numbered(reader)


class JsonFile(DataFile):
    def __init__(
        self, source: Source, engine: duckdb.DuckDBPyConnection, table_types: Mapping[str, str]
    ) -> None:
        super().__init__(source, engine)
        readable = source.for_duckdb()
        file = (
            f"{readable.path_sql}, compression = '{readable.compression}', "
            "hive_partitioning = false"
        )
        # Left to itself, DuckDB would guess at the order of days and months.
        call = (
            f"read_json({file}, records = true, case_insensitive_keys = true, "
            "dateformat = 'iso', timestampformat = 'iso'"
        )
        try:
            is_large = readable.path.stat().st_size > _JSON_LARGE_BYTES
            described = engine.execute(f"DESCRIBE FROM {call})").fetchall() if is_large else []
            if not (described and self._holds_throughout(described, file)):
                described = engine.execute(f"DESCRIBE FROM {call}, sample_size = -1)").fetchall()
        except duckdb.Error as error:
            raise self.explain(error) from None
        self.columns = [
            self._column(name, found, table_types.get(name.strip().casefold()))
            for name, found, *_ in described
        ]
        types = ", ".join(
            f"{quote_text(column.name or '')}: {quote_text(column.type)}" for column in self.columns
        )
        self.rows = self._numbered(f"{call}, columns = {{{types}}})")

    def _holds_throughout(self, described: list[tuple[str, ...]], file: str) -> bool:
        """Whether the columns of the first records are those of all.

        This check uses every core, where describing the whole file uses one.
        """
        if any(_is_nested(found) or found == '"NULL"' for _, found, *_ in described):
            return False
        keys = ", ".join(quote_text(name) for name, *_ in described)
        # Most records have the very same keys, which is the quicker thing to ask.
        return not self._engine.execute(
            f"""FROM (SELECT json, json_keys(json) AS keys FROM read_json_objects({file}))
            WHERE CASE WHEN keys = [{keys}] THEN false
                ELSE NOT (starts_with(json, '{{') AND list_has_all([{keys}], keys)) END
            LIMIT 1"""
        ).fetchall()

    @staticmethod
    def _column(name: str, found: str, wanted: str | None) -> Column:
        if wanted == "JSON" or (wanted and _is_nested(found)):
            return Column(name, Content.TYPED, "JSON")
        if _is_nested(found):
            return Column(name, Content.TYPED, _storable(found))
        # Even numbers are read as text: DuckDB would round those of twenty digits.
        is_string = found in ("VARCHAR", "UUID", "DATE") or found.startswith("TIME")
        return Column(name, Content.STRING if is_string else Content.ANY_TEXT)

    def explain(self, error: Exception) -> InvalidError:
        if "Malformed JSON" in str(error) and (fault := self._syntax_error()):
            return InvalidError(
                f"{self.name}, line {fault.lineno}, column {fault.colno}: "
                f"this is not JSON ({fault.msg.removesuffix(' at').lower()})"
            )
        if "expected records" in str(error):
            return InvalidError(f"{self.name} must hold JSON objects, in an array or one a line")
        return super().explain(error)

    def _syntax_error(self) -> json.JSONDecodeError | None:
        """The fault with its line, if the file is small enough. DuckDB only counts records."""
        with self.source.open_text() as stream:
            text = stream.read(_JSON_CHECKED_MAX)
        decoder, end = json.JSONDecoder(), 0
        try:
            while len(text) < _JSON_CHECKED_MAX and (value := _NOT_SPACE.search(text, end)):
                _, end = decoder.raw_decode(text, value.start())
        except json.JSONDecodeError as fault:
            return fault
        return None


def _is_nested(type_name: str) -> bool:
    return type_name.endswith(("]", ")"))


def _storable(type_name: str) -> str:
    """No column can have the type of a bare NULL."""
    return re.sub(r'"NULL"(?=[,)\[]|$)', "VARCHAR", type_name)
