"""One connection: its settings, its transaction, and what each kind of statement leads to."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import pyarrow as pa
from duckdb import StatementType as Kind

from wattdb_common.engine.batches import use_plain_types
from wattdb_common.engine.duck import duck_errors
from wattdb_common.errors import (
    ConflictError,
    ForbiddenError,
    InvalidError,
    UnavailableError,
    WattError,
)
from wattdb_master.catalog.snapshot import Snapshot
from wattdb_master.cluster.grants import RefusedError
from wattdb_master.execution.explain import EXPLAIN_SCHEMA, explained
from wattdb_master.execution.plain_types import plain_schema
from wattdb_master.execution.result import Result
from wattdb_master.execution.statement import Statement
from wattdb_master.planner.parameters import values_of
from wattdb_master.script import WRITES, Step
from wattdb_master.settings import changed_settings
from wattdb_master.store.transaction import Transaction

if TYPE_CHECKING:
    from wattdb_master.database import Database


_NO_COLUMNS = pa.schema([])
_COUNT_SCHEMA = pa.schema({"Count": pa.int64()})
_AUTOCOMMIT_ATTEMPTS = 20
_LOST_NODE_ATTEMPTS = 3
_BACK_OFF_S = 0.005


@dataclass(frozen=True)
class Description:
    schema: pa.Schema
    """Empty where only running the statement can tell."""
    parameters: pa.Schema
    returns_rows: bool


class Session:
    """One call at a time, but for `cancel`. Its results may be read meanwhile."""

    def __init__(self, database: Database, *, read_only: bool) -> None:
        self._database = database
        self._queries = database.queries
        self._read_only = read_only
        self.settings = database.default_settings
        self.in_transaction = False
        self._transaction: Transaction | None = None
        self._transaction_read_only = False
        self._running: Statement | None = None
        self._last_script: tuple[str, list[Step]] = ("", [])

    def describe(self, sql: str) -> Description:
        with self._recording_failure(sql):
            return self._describe(sql)

    def _describe(self, sql: str) -> Description:
        steps = self._steps(sql)
        step, snapshot, schema = steps[-1], self._snapshot, None
        parameters = dict.fromkeys(step.parameters, pa.string())
        if step.kind == Kind.EXPLAIN:
            schema = EXPLAIN_SCHEMA
        elif step.kind == Kind.SELECT and (len(steps) > 1 or step.pivots):
            schema = _NO_COLUMNS
        elif step.kind == Kind.SELECT and not parameters:
            schema = self._queries.plan(step.sql, {}, snapshot, self.settings).schema
        elif step.kind == Kind.SELECT:
            schema = self._describe_open(step.sql, parameters)
        elif step.kind in WRITES and len(steps) == 1 and not step.pivots:
            writes = self._database.writes
            schema = writes.describe(step.sql, snapshot, self.settings)
            if parameters:
                parameters |= writes.parameter_types(step.sql, snapshot, self.settings)
        return Description(schema or _NO_COLUMNS, pa.schema(parameters), schema is not None)

    def execute(
        self, sql: str, parameters: pa.RecordBatch | None = None, *, ahead_bytes: int = 0
    ) -> Result:
        """Changes have taken effect when it returns.

        A SELECT runs as its result is read, but a brief one computes `ahead_bytes` of it at once.
        """
        with self._recording_failure(sql):
            *earlier, last = self._steps(sql)
        for step in earlier:
            for _ in self._execute(step, None):
                pass
        return self._execute(last, parameters, ahead_bytes)

    def ingest(
        self,
        table: tuple[str, ...],
        rows: pa.RecordBatchReader,
        *,
        if_missing: Literal["create", "fail"],
        if_exists: Literal["append", "replace", "fail"],
    ) -> int:
        with self._statement(f"-- rows sent to {'.'.join(table)}") as statement:
            statement.rows = self._writing(
                lambda transaction: self._database.writes.ingest(
                    table, rows, transaction, statement, if_missing=if_missing, if_exists=if_exists
                ),
                statement,
                attempts=1,
            )
            statement.end()
            return statement.rows

    def cancel(self) -> None:
        if running := self._running:
            running.cancellation.cancel()

    def close(self) -> None:
        self.cancel()
        transaction, self._transaction = self._transaction, None
        if transaction:
            transaction.rollback()

    @property
    def _snapshot(self) -> Snapshot:
        return (self._transaction or self._database.store).snapshot

    def _open_transaction(self) -> Transaction | None:
        """Its snapshot is taken at its first use: drivers send BEGIN, and then idle for hours."""
        if self.in_transaction and not self._transaction:
            self._transaction = self._database.store.begin()
        return self._transaction

    def _steps(self, sql: str) -> list[Step]:
        # Clients describe a statement, and then run it.
        if sql != self._last_script[0] or not sql:
            self._last_script = sql, self._queries.splitter.steps_of(sql)
        return self._last_script[1]

    def _describe_open(self, sql: str, parameters: dict[str, pa.DataType]) -> pa.Schema:
        with duck_errors(), self._queries.mirror.cursor() as cursor:
            found = self._queries.binder.signature(sql, self._snapshot.definitions, self.settings)
            use_plain_types(cursor)
            columns = list(zip(found.names, map(str, found.types), strict=True))
            typed = [(name, str(each)) for name, each in found.parameters if str(each) != "UNKNOWN"]
            if typed:
                parameters.update((field.name, field.type) for field in plain_schema(cursor, typed))
            if any("UNKNOWN" in type_name for _, type_name in columns):
                return _NO_COLUMNS
            return plain_schema(cursor, columns)

    @contextmanager
    def _recording_failure(self, sql: str) -> Iterator[None]:
        """A statement that fails before it can start belongs in the history too."""
        try:
            yield
        except WattError as error:
            self._database.history.start(sql, self.settings).end(error)
            raise

    @contextmanager
    def _statement(self, sql: str) -> Iterator[Statement]:
        statement = self._running = self._database.history.start(sql, self.settings)
        try:
            yield statement
        except BaseException as error:
            statement.end(error)
            raise
        finally:
            self._running = None

    def _execute(
        self, step: Step, parameters: pa.RecordBatch | None, ahead_bytes: int = 0
    ) -> Result:
        with self._statement(step.sql) as statement:
            if step.kind not in (Kind.SET, Kind.TRANSACTION):
                self._open_transaction()
            sql, snapshot = step.sql, self._snapshot
            if step.pivots:
                sql = self._queries.with_pivot_values(sql, snapshot, statement)
            if step.kind in WRITES:
                return self._write(sql, parameters, statement)
            if parameters and parameters.num_rows > 1:
                raise InvalidError("only a statement that writes takes several rows of parameters")
            if step.kind == Kind.SELECT:
                plan = self._queries.plan(sql, values_of(parameters), snapshot, self.settings)
                rows = self._queries.client_rows(plan, snapshot, statement)
                result = Result(statement, plan.schema, rows)
                if ahead_bytes and plan.is_brief:
                    result.read_ahead(ahead_bytes)
                return result
            if step.kind == Kind.EXPLAIN:
                rows = explained(self._queries, sql, values_of(parameters), snapshot, statement)
                return Result(statement, EXPLAIN_SCHEMA, rows)
            if step.kind == Kind.TRANSACTION:
                self._control_transaction(sql.upper(), step.verb, statement)
            elif step.kind == Kind.SET:
                with self._queries.mirror.cursor() as cursor:
                    defaults = self._database.default_settings
                    self.settings = changed_settings(
                        self.settings, sql, defaults, cursor, snapshot.definitions
                    )
            return Result(statement, _NO_COLUMNS)

    def _write(self, sql: str, parameters: pa.RecordBatch | None, statement: Statement) -> Result:
        writes = self._database.writes
        outcome = self._writing(
            lambda transaction: writes.execute(sql, parameters, transaction, statement),
            statement,
            _AUTOCOMMIT_ATTEMPTS,
        )
        changed = outcome.changed_rows
        statement.rows = changed or 0
        statement.end()
        if outcome.rows is not None:
            return Result(statement, outcome.rows.schema, outcome.rows, changed)
        if changed is None:
            return Result(statement, _NO_COLUMNS)
        count = pa.record_batch([[changed]], schema=_COUNT_SCHEMA)
        return Result(statement, _COUNT_SCHEMA, [count], changed)

    def _writing[Value](
        self, work: Callable[[Transaction], Value], statement: Statement, attempts: int
    ) -> Value:
        """In the open transaction, or else in one of its own."""
        if self._read_only or (self.in_transaction and self._transaction_read_only):
            owner = "token" if self._read_only else "transaction"
            raise ForbiddenError(f"this {owner} is read-only")
        if transaction := self._open_transaction():
            return work(transaction)
        attempt = 0
        while True:
            transaction = self._database.store.begin()
            try:
                done = work(transaction)
                transaction.commit(statement.cancellation)
            except BaseException as error:
                transaction.rollback()
                attempt += 1
                if attempt == attempts or not _worth_retrying(error, attempt):
                    raise
                time.sleep(random.uniform(0, _BACK_OFF_S * attempt**2))
            else:
                return done

    def _control_transaction(self, sql: str, verb: str, statement: Statement) -> None:
        if verb in ("BEGIN", "START"):
            if self.in_transaction:
                raise InvalidError("a transaction is already open")
            self.in_transaction, self._transaction_read_only = True, "ONLY" in sql
            return
        if not self.in_transaction:
            raise InvalidError(f"{verb} needs an open transaction, and there is none")
        transaction, self._transaction, self.in_transaction = self._transaction, None, False
        if transaction:
            try:
                if verb in ("COMMIT", "END"):
                    transaction.commit(statement.cancellation)
            finally:
                transaction.rollback()


def _worth_retrying(error: BaseException, attempts: int) -> bool:
    """A node may die with the only copy of rows that are not yet committed."""
    if isinstance(error, UnavailableError):
        return attempts < _LOST_NODE_ATTEMPTS and not isinstance(error, RefusedError)
    return isinstance(error, ConflictError)
