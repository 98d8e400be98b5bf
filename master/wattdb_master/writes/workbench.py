"""The master's own DuckDB for writes: it casts and checks batches, and holds no table."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from wattdb_common.config import MasterConfig
from wattdb_common.engine.duck import Cursor, apply_settings, duck_errors, open_database
from wattdb_common.engine.swap import Swap
from wattdb_master.catalog.definitions import CATALOG_NAME
from wattdb_master.planner.functions import Functions
from wattdb_master.settings import Settings

_MEMORY_SHARE = 0.25
_SWAP_BYTES = 256_000_000_000


class Workbench:
    def __init__(self, config: MasterConfig) -> None:
        self.default_copies = config.copies
        self.swap = Swap(config.data_dir / "writes", _SWAP_BYTES)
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
            yield cursor.execute(f"USE {CATALOG_NAME}; BEGIN")

    @cached_property
    def functions(self) -> Functions:
        with self._database.cursor() as cursor:
            return Functions.of(cursor)

    def close(self) -> None:
        self._database.close()
