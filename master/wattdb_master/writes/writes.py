"""The way in for every statement that changes definitions or rows."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

from wattdb_common.config import MasterConfig
from wattdb_common.engine.batches import use_plain_types
from wattdb_common.engine.duck import duck_errors
from wattdb_common.errors import InvalidError
from wattdb_common.quoting import quote_name
from wattdb_master.catalog.snapshot import Snapshot
from wattdb_master.execution.plain_types import plain_schema
from wattdb_master.execution.queries import Queries
from wattdb_master.execution.statement import Statement
from wattdb_master.planner.parameters import values_of, with_literals
from wattdb_master.settings import Settings
from wattdb_master.store.transaction import Transaction
from wattdb_master.writes import ddl
from wattdb_master.writes.apply import Observer, apply_changes
from wattdb_master.writes.changes import bind, run_change
from wattdb_master.writes.clauses import ChangeStatement, read_change
from wattdb_master.writes.context import Context, find_table
from wattdb_master.writes.inserts import ingested_rows
from wattdb_master.writes.many import run_many
from wattdb_master.writes.phrases import Phrase
from wattdb_master.writes.returning import Returning
from wattdb_master.writes.workbench import Workbench


@dataclass(frozen=True)
class Outcome:
    changed_rows: int | None
    rows: pa.RecordBatchReader | None = None


class Writes:
    """A statement that fails leaves its transaction as it was."""

    def __init__(self, queries: Queries, config: MasterConfig) -> None:
        self._queries = queries
        self._workbench = Workbench(config)

    def execute(
        self,
        sql: str,
        parameters: pa.RecordBatch | None,
        transaction: Transaction,
        statement: Statement,
    ) -> Outcome:
        """With several rows of parameters, the statement runs for each."""
        phrase = Phrase.of(sql)
        with self._context(transaction, statement) as context:
            if phrase.starts_with(*ddl.VERBS):
                counts = [
                    ddl.run_definition(context, run) for run in _runs(context, phrase, parameters)
                ]
                return Outcome(counts[-1] if counts else None)
            change = read_change(phrase, context.table) if "returning" in phrase.words else None
            if not (change and change.returning):
                return Outcome(_change(context, phrase, parameters, None))
            with self._returning(change, context.snapshot, statement.settings) as returning:
                count = _change(context, phrase, parameters, returning.add)
            return Outcome(count, returning.reader())

    def describe(self, sql: str, snapshot: Snapshot, settings: Settings) -> pa.Schema | None:
        """The columns of RETURNING, if the statement has it."""
        if "returning" not in sql.lower() or (phrase := Phrase.of(sql)).starts_with(*ddl.VERBS):
            return None
        change = _read(phrase, snapshot, settings)
        if not change.returning:
            return None
        with self._returning(change, snapshot, settings) as returning:
            return returning.schema

    def parameter_types(
        self, sql: str, snapshot: Snapshot, settings: Settings
    ) -> dict[str, pa.DataType]:
        """Of the parameters whose place in the statement says what they are."""
        phrase = Phrase.of(sql)
        if phrase.starts_with(*ddl.VERBS):
            return {}
        found = bind(
            self._queries, sql, _read(phrase, snapshot, settings), snapshot.definitions, settings
        )
        typed = [(name, str(each)) for name, each in found.parameters] if found else []
        typed = [(name, each) for name, each in typed if "UNKNOWN" not in each]
        with self._workbench.cursor(settings) as cursor:
            use_plain_types(cursor)
            return {field.name: field.type for field in plain_schema(cursor, typed)}

    def ingest(
        self,
        path: tuple[str, ...],
        rows: pa.RecordBatchReader,
        transaction: Transaction,
        statement: Statement,
        *,
        if_missing: Literal["create", "fail"],
        if_exists: Literal["append", "replace", "fail"],
    ) -> int:
        """Columns are matched by name, and those that `rows` lacks take their defaults."""
        if not rows.schema.names:
            raise InvalidError("the rows have no columns")
        with self._context(transaction, statement) as context:
            exists = context.definitions.resolve(path, statement.settings.search_path)
            table = None
            if if_exists != "append" if exists else if_missing == "create":
                # A table that is replaced may be further along the search path than a new one goes.
                name = exists.quoted if exists else ".".join(map(quote_name, path))
                types = context.cursor.from_arrow(rows.schema.empty_table()).types
                columns = ddl.declared(list(zip(rows.schema.names, map(str, types), strict=True)))
                replacing = "OR REPLACE" if if_exists == "replace" else ""
                table = ddl.create_table(context, f"CREATE {replacing} TABLE {name} {columns}", {})
            table = table or context.table(path)
            return apply_changes(context, table, ingested_rows(context, table, rows))

    def close(self) -> None:
        self._workbench.close()

    @contextmanager
    def _context(self, transaction: Transaction, statement: Statement) -> Iterator[Context]:
        statement.cancellation.check()
        with duck_errors(statement.cancellation), transaction.savepoint(), ExitStack() as stack:
            yield Context(self._queries, self._workbench, transaction, statement, stack)

    @contextmanager
    def _returning(
        self, change: ChangeStatement, snapshot: Snapshot, settings: Settings
    ) -> Iterator[Returning]:
        if Phrase.of(change.returning).has_parameters:
            raise InvalidError("RETURNING takes no parameters")
        self._queries.check(f"SELECT {change.returning}", snapshot, settings)
        with self._workbench.cursor(settings) as cursor:
            yield Returning(cursor, change, self._workbench.swap)


def _read(statement: Phrase, snapshot: Snapshot, settings: Settings) -> ChangeStatement:
    definitions, search_path = snapshot.definitions, settings.search_path
    return read_change(statement, lambda path: find_table(path, definitions, search_path))


def _change(
    context: Context, statement: Phrase, parameters: pa.RecordBatch | None, observe: Observer | None
) -> int:
    if parameters and (count := run_many(context, statement, parameters, observe)) is not None:
        return count
    return sum(run_change(context, run, observe) for run in _runs(context, statement, parameters))


def _runs(
    context: Context, statement: Phrase, parameters: pa.RecordBatch | None
) -> Iterator[Phrase]:
    if parameters is None:
        yield statement
        return
    for row in range(parameters.num_rows):
        context.statement.cancellation.check()
        yield Phrase.of(with_literals(str(statement), values_of(parameters, row)))
