"""The master's own DuckDB for writes: it casts and checks batches, and holds no table."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from wattdb_common.config import MasterConfig
from wattdb_common.engine.batches import Columns, empty_batch, read_lossless
from wattdb_common.engine.duck import Cursor, apply_settings, duck_errors, open_database
from wattdb_common.engine.swap import Swap
from wattdb_common.quoting import quote_name
from wattdb_master.catalog.definitions import CATALOG_NAME, Table
from wattdb_master.settings import Settings

BATCH_ROWS = 122_880

_MEMORY_SHARE = 0.25


class Workbench:
    def __init__(self, config: MasterConfig) -> None:
        self.default_copies = config.copies
        self.swap = Swap(config.data_dir / "writes", shutil.disk_usage(config.data_dir).total)
        self._database = open_database(
            threads=1, memory_limit=f"{int(config.memory_bytes * _MEMORY_SHARE)}B"
        )
        self._database.execute(
            f"ATTACH ':memory:' AS {CATALOG_NAME} (STORAGE_VERSION 'latest'); "
            f"USE {CATALOG_NAME}; DETACH memory"
        )

    @contextmanager
    def cursor(self, settings: Settings) -> Iterator[Cursor]:
        """In a transaction that is never committed, so with one clock and leaving no trace."""
        with duck_errors(), self._database.cursor() as cursor:
            apply_settings(cursor, settings.engine)
            yield cursor.execute("BEGIN")

    def close(self) -> None:
        self._database.close()


def empty_copy(cursor: Cursor, table: Table) -> str:
    """Make a table with the same name, columns and defaults, which only this cursor sees."""
    declared = ", ".join(
        f"{quote_name(column.name)} {column.declared_type} DEFAULT ({column.default})"
        for column in table.columns
    )
    name = f"temp.{quote_name(table.name)}"
    cursor.execute(f"CREATE OR REPLACE TEMP TABLE {name} ({declared})")
    return name


def computed(cursor: Cursor, sql: str, columns: Columns | None = None) -> list[pa.RecordBatch]:
    """All of a small result at once, so that the cursor is free again."""
    reader = read_lossless(cursor, sql, BATCH_ROWS, columns)
    return list(reader) or [empty_batch(reader.schema)]
