"""Warm cursors for fragments, and what is known of the fragments that have run before."""

import threading
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager

from wattdb_common.cancellation import Cancellation
from wattdb_common.engine.batches import Columns, columns_of, use_narrow_decimals, use_plain_types
from wattdb_common.engine.duck import Cursor, apply_settings, duck_errors
from wattdb_common.proto.worker_pb2 import Fragment

_IDLE_MAX = 16
_FORMS_MAX = 2000
_PROFILING = """
    SET enable_profiling = 'no_output';
    SET tracked_metrics = ['system.total_bytes_spilled',
        'query.total_row_groups_scanned', 'query.total_row_groups_to_scan']
"""


class Cursors:
    def __init__(self, database: Cursor) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._idle: dict[Hashable, list[Cursor]] = defaultdict(list)
        self._forms: dict[str, Columns] = {}

    @contextmanager
    def borrowed(
        self, settings: Mapping[str, str], fragment: Fragment, cancellation: Cancellation
    ) -> Iterator[Cursor]:
        """One that fails or is interrupted is not used again."""
        key = fragment.plain, fragment.narrow, *sorted(settings.items())
        with self._lock:
            cursor = self._idle[key].pop() if self._idle.get(key) else None
        cursor = cursor or self._new(settings, fragment)
        try:
            yield cursor
        except BaseException:
            cursor.close()
            raise
        with self._lock:
            if sum(map(len, self._idle.values())) >= _IDLE_MAX:
                self._idle.clear()
            if not cancellation.error:
                self._idle[key].append(cursor)

    def columns(self, cursor: Cursor, sql: str, form: str) -> Columns:
        """Fragments of one form have the same columns, so only the first is bound twice."""
        if (found := self._forms.get(form)) is None:
            if len(self._forms) >= _FORMS_MAX:
                self._forms.clear()
            found = self._forms[form] = columns_of(cursor, sql)
        return found

    def _new(self, settings: Mapping[str, str], fragment: Fragment) -> Cursor:
        with duck_errors():
            cursor = self._database.cursor()
            cursor.execute(_PROFILING)
            apply_settings(cursor, settings)
            if fragment.plain:
                use_plain_types(cursor)
            if fragment.narrow:
                use_narrow_decimals(cursor)
        return cursor
