"""All that one statement works with."""

from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from wattdb_common.cancellation import Cancellation
from wattdb_common.engine.duck import Cursor, interruptible
from wattdb_common.errors import ConflictError, ConstraintError, InvalidError, NotFoundError
from wattdb_master.catalog.definitions import Relation, Table, fold
from wattdb_master.catalog.snapshot import Definitions, Snapshot
from wattdb_master.execution.queries import Queries
from wattdb_master.execution.statement import Statement
from wattdb_master.store.transaction import Transaction
from wattdb_master.writes.workbench import Workbench

SYSTEM_SCHEMAS = frozenset({"sys", "information_schema", "pg_catalog"})


@dataclass(frozen=True)
class Asker:
    """Asks the cluster about one snapshot."""

    queries: Queries
    snapshot: Snapshot
    statement: Statement

    def rows(self, sql: str) -> Generator[pa.RecordBatch]:
        return self.queries.rows(sql, self.snapshot, self.statement)

    def value(self, sql: str) -> Any:
        """From the first column of the first row, or None if there is no row."""
        found = [batch[0][0].as_py() for batch in self.rows(sql) if batch.num_rows]
        return found[0] if found else None


@dataclass(frozen=True)
class Context:
    queries: Queries
    workbench: Workbench
    transaction: Transaction
    statement: Statement
    _until_end: ExitStack

    @cached_property
    def cursor(self) -> Cursor:
        """The statement's own, on the workbench. Many statements need none."""
        cursor = self._until_end.enter_context(self.workbench.cursor(self.statement.settings))
        self._until_end.enter_context(interruptible(cursor, self.statement.cancellation))
        return cursor

    @property
    def snapshot(self) -> Snapshot:
        return self.transaction.snapshot

    @property
    def definitions(self) -> Definitions:
        return self.snapshot.definitions

    @property
    def asker(self) -> Asker:
        """Sees what the transaction sees now."""
        return Asker(self.queries, self.snapshot, self.statement)

    def table(self, path: Sequence[str]) -> Table:
        return find_table(path, self.definitions, self.statement.settings.search_path)

    def redefine(self, old: Relation | None, new: Relation | None) -> None:
        if isinstance(new, Table):
            defaults = [column.default for column in new.columns if column.default != "NULL"]
            if expressions := [*defaults, *new.checks]:
                self.check(f"SELECT {', '.join(f'({each})' for each in expressions)}")
        removed, added = [old.key] if old else [], [new] if new else []
        self.transaction.define(self.definitions.changed(removed, added))

    def rows(self, sql: str) -> Generator[pa.RecordBatch]:
        return self.asker.rows(sql)

    def columns(self, sql: str) -> list[tuple[str, str]]:
        return self.queries.columns(sql, self.snapshot, self.statement.settings)

    def check(self, sql: str) -> None:
        """Refuse a query that SQL may not run. Users' text passes here before DuckDB binds it."""
        self.queries.check(sql, self.snapshot, self.statement.settings)

    def check_at_commit(self, check: Callable[[Asker], None]) -> None:
        """Check constraints again, if others have added rows by the time of the commit."""
        queries, statement = self.queries, self.statement

        def checking(snapshot: Snapshot) -> None:
            # The statement may have ended long ago.
            settings = replace(statement.settings, statement_timeout_s=None)
            asking = replace(statement, settings=settings, cancellation=Cancellation())
            try:
                check(Asker(queries, snapshot, asking))
            except ConstraintError as error:
                raise ConflictError(
                    f"another transaction has added a row since this one began: {error}"
                ) from None

        self.transaction.before_commit(checking)


def find_table(path: Sequence[str], definitions: Definitions, search_path: Sequence[str]) -> Table:
    relation = definitions.resolve(path, search_path)
    if isinstance(relation, Table):
        return relation
    if relation:
        raise InvalidError(f"{relation.label} is a view, and only a table's rows can be changed")
    if len(path) > 1 and fold(path[-2]) in SYSTEM_SCHEMAS:
        raise InvalidError(f"the tables in {path[-2]} can only be read")
    raise NotFoundError(f"Catalog Error: Table with name {'.'.join(path)} does not exist!")
