"""The master's own DuckDB, in which each table holds only a sample. It binds and optimises."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from wattdb_common.engine.duck import Cursor, apply_settings, duck_errors, open_database
from wattdb_common.engine.scans import register_rows
from wattdb_common.quoting import quote_name, quote_text
from wattdb_master.catalog.definitions import (
    CATALOG_NAME,
    DEFAULT_SCHEMA,
    Name,
    Relation,
    Table,
    View,
    fold,
)
from wattdb_master.catalog.snapshot import Definitions
from wattdb_master.planner.functions import Functions
from wattdb_master.planner.samples import Sample, Samples
from wattdb_master.settings import Settings

_DISABLED_OPTIMIZERS = (
    # These would take what is true of a sample as true of its table.
    "compressed_materialization",
    "join_filter_pushdown",
    "late_materialization",
    "partitioned_execution",
    "row_group_pruner",
    "statistics_propagation",
    # These hide a form that we can split. The nodes apply them to their own fragments.
    "aggregate_reuse",
    "grouping_sets",
    "in_clause",
    "partial_aggregate_pushdown",
    "top_n_window_elimination",
)


class Mirror:
    """Relations are brought in as statements mention them."""

    def __init__(self, samples: Samples, temp_directory: Path, memory_bytes: int) -> None:
        self._database = open_database(
            temp_directory=temp_directory,
            memory_limit=f"{memory_bytes}B",
            immediate_transaction_mode=True,
            disabled_optimizers=",".join(_DISABLED_OPTIMIZERS),
        )
        self._database.execute(
            f"ATTACH ':memory:' AS {CATALOG_NAME}; USE {CATALOG_NAME}; DETACH memory"
        )
        self.functions = Functions.of(self._database)
        self._samples = samples
        self._lock = threading.Lock()
        self._definitions = Definitions()
        self._created: dict[Name, Relation] = {}
        self._filled: dict[Name, Sample] = {}

    def cursor(self) -> Cursor:
        """For work that needs no table."""
        return self._database.cursor()

    @contextmanager
    def bound(
        self, sql: str, definitions: Definitions, settings: Settings, *, everything: bool = False
    ) -> Iterator[Cursor]:
        """A cursor that sees what `sql` mentions, or `everything`, as `definitions` has it."""
        with self.cursor() as cursor, duck_errors():
            apply_settings(cursor, settings.engine)
            with self._lock:
                self._forget_what_changed(definitions)
                mentioned = definitions.mentioned_in(sql)
                for relation in _in_order(definitions) if everything else mentioned:
                    self._create(relation)
                for relation in mentioned:
                    self._fill(relation)
                use_search_path(cursor, settings, definitions)
                # From here on, it does not see what other statements bring in or drop.
                cursor.execute("BEGIN")
            yield cursor

    def close(self) -> None:
        self._database.close()

    def _forget_what_changed(self, definitions: Definitions) -> None:
        if definitions is self._definitions:
            return
        stale = {key for key, r in self._created.items() if definitions.relations.get(key) != r}
        if stale:
            # A view's columns follow those of what it reads.
            created = self._created.values()
            self._drop([r for r in created if r.key in stale or not isinstance(r, Table)])
        old, new = set(self._definitions.schemas.values()), set(definitions.schemas.values())
        for schema in old - new:
            self._database.execute(f"DROP SCHEMA {CATALOG_NAME}.{quote_name(schema)} CASCADE")
        for schema in new - old:
            self._database.execute(f"CREATE SCHEMA {CATALOG_NAME}.{quote_name(schema)}")
        self._definitions = definitions

    def _drop(self, relations: list[Relation]) -> None:
        drops = (
            f"DROP {'TABLE' if isinstance(each, Table) else 'VIEW'} IF EXISTS {each.quoted};"
            for each in relations
        )
        with self.cursor() as cursor:
            cursor.execute(f"BEGIN; {''.join(drops)} COMMIT")
        for relation in relations:
            del self._created[relation.key]
            self._filled.pop(relation.key, None)

    def _create(self, relation: Relation) -> None:
        if relation.key in self._created:
            return
        # A view outlives what it reads. The statement that uses it then says what is missing.
        broken = (duckdb.CatalogException, duckdb.BinderException)
        with self.cursor() as cursor, suppress(*broken if isinstance(relation, View) else ()):
            assert isinstance(relation, Table | View)
            cursor.execute(";".join(relation.statements))
            self._created[relation.key] = relation

    def _fill(self, table: Relation) -> None:
        if not isinstance(table, Table):
            return
        sample = self._samples.of(table)
        if sample is None or self._filled.get(table.key) is sample:
            return
        if table.key in self._filled:
            self._drop([table])
            self._create(table)
        self._filled[table.key] = sample
        # A sample that no longer fits its table only makes plans worse until the next is drawn.
        with self.cursor() as cursor, suppress(duckdb.Error, OSError):
            rows = sample.read()
            register_rows(cursor, "drawn", rows.schema, rows)
            values = [
                column.stored_name if column.stored_name in rows.schema.names else column.missing
                for column in table.columns
            ]
            # Whatever is disabled, DuckDB takes a column with no NULL here to have none at all.
            # If a CHECK refuses this row, the table stays empty, and then nothing is assumed.
            nulls = [
                "NULL" if c.nullable else v for c, v in zip(table.columns, values, strict=True)
            ]
            into = f"INTO {table.quoted} SELECT"
            cursor.execute(f"INSERT {into} {', '.join(nulls)} FROM drawn LIMIT 1")
            ignoring = "OR IGNORE" if table.unique_keys else ""
            cursor.execute(f"INSERT {ignoring} {into} {', '.join(values)} FROM drawn")


def use_search_path(cursor: Cursor, settings: Settings, definitions: Definitions) -> None:
    path = [each for each in settings.search_path if fold(each) in definitions.schemas]
    if path and path != [DEFAULT_SCHEMA]:
        listed = ",".join(f"{CATALOG_NAME}.{quote_name(each)}" for each in path)
        cursor.execute(f"SET search_path = {quote_text(listed)}")


def _in_order(definitions: Definitions) -> list[Relation]:
    """Each view after what it reads."""
    tables: list[Relation] = list(definitions.tables.values())
    views = (each for each in definitions.relations.values() if not isinstance(each, Table))
    return tables + definitions.mentioned_in(" ".join(view.name for view in views))
