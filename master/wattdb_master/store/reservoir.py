"""An even sample of rows that stream by, in unknown number."""

import pyarrow as pa
import pyarrow.compute as pc

from wattdb_master.planner.samples import BYTES_MAX, sample_rows

_DRAW = "draw"


class Reservoir:
    """Each row draws a number, and those with the lowest are kept."""

    def __init__(self) -> None:
        self.seen_rows = 0
        self._seen_bytes = 0
        self._kept: list[pa.Table] = []
        self._cut = 1.0

    def add(self, rows: pa.Table) -> None:
        self.seen_rows += rows.num_rows
        self._seen_bytes += rows.nbytes
        share = min(sample_rows(self.seen_rows) / self.seen_rows, BYTES_MAX / self._seen_bytes)
        if share < self._cut / 1.5:
            self._cut = share
            self._kept = [self._below_cut(pa.concat_tables(self._kept))] if self._kept else []
        draws = pc.random(rows.num_rows, initializer=self.seen_rows)
        self._kept.append(self._below_cut(rows.append_column(_DRAW, draws)))

    def sample(self) -> pa.Table:
        return pa.concat_tables(self._kept).drop_columns(_DRAW).combine_chunks()

    def _below_cut(self, rows: pa.Table) -> pa.Table:
        return rows.filter(pc.less(rows[_DRAW], self._cut))
