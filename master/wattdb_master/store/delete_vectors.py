"""Working with delete vectors, whose rows are a `word` of 64 row ids and its deleted `bits`."""

from collections.abc import Iterable, Iterator
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from wattdb_common.engine.duck import Cursor, duck_errors
from wattdb_common.engine.scans import read_ahead, stream, table_of
from wattdb_master.catalog.contents import Entry

_FEW_IDS_BYTES = 512
_SHARED_BITS = "FROM these JOIN those USING (word) WHERE these.bits & those.bits <> 0"


def vector_sql(row_id: str, source: str) -> str:
    return (
        f"SELECT {row_id} >> 6 AS word, bit_or(1::UBIGINT << ({row_id} & 63)::UBIGINT) AS bits "
        f"FROM {source} GROUP BY ALL ORDER BY word"
    )


def _vector_of(row_ids: Iterable[int]) -> pa.Table:
    """What `vector_sql` gives, without the cost of a query."""
    words: dict[int, int] = {}
    for row_id in sorted(row_ids):
        words[row_id >> 6] = words.get(row_id >> 6, 0) | 1 << (row_id & 63)
    return pa.table(
        {"word": pa.array(words, pa.int64()), "bits": pa.array(words.values(), pa.uint64())}
    )


def together(entries: Iterable[Entry]) -> pa.Table:
    return pa.concat_tables([entry.table for entry in entries])


def _bits_set(words: pa.UInt64Array) -> int:
    bits = pa.Array.from_buffers(
        pa.bool_(), 64 * len(words), [None, words.buffers()[1]], offset=64 * words.offset
    )
    return int(bits.true_count)


class DeleteVectors:
    def __init__(self, database: Cursor) -> None:
        self._database = database

    def of_rows(self, row_ids: Iterator[pa.RecordBatch]) -> pa.Table:
        failure: list[Exception] = []

        def named() -> Iterator[pa.RecordBatch]:
            # DuckDB would wrap an error of the stream in one of its own.
            try:
                yield from (pa.record_batch([batch[0].drop_null()], ["id"]) for batch in row_ids)
            except Exception as error:
                failure.append(error)

        batches = named()
        head, whole = read_ahead(batches, _FEW_IDS_BYTES)
        if whole:
            vector = _vector_of(row_id for batch in head for row_id in batch[0].to_pylist())
        else:
            with self._database.cursor() as cursor, duck_errors():
                ids = stream(chain(head, batches), 100_000)
                vector = table_of(cursor, vector_sql("id", "ids"), ids=ids)
        if failure:
            raise failure.pop()
        return vector

    def count(self, vector: pa.Table, row_ids: tuple[int, int] = (0, 2**63 - 1)) -> int:
        """The rows that it deletes, give or take a word at each end of a range of their ids."""
        first, last = (pa.scalar(each >> 6, pa.int64()) for each in row_ids)
        word = vector["word"]
        within = pc.and_(pc.greater_equal(word, first), pc.less_equal(word, last))
        return sum(map(_bits_set, vector["bits"].filter(within).chunks))

    def share_a_row(self, these: pa.Table, those: pa.Table) -> bool:
        return bool(self._query(f"SELECT 1 {_SHARED_BITS} LIMIT 1", these=these, those=those))

    def without(self, these: pa.Table, those: pa.Table) -> pa.Table:
        """With each word once."""
        merged = "(SELECT word, bit_or(bits) AS bits FROM {0} GROUP BY word) AS {0}"
        return self._query(
            "FROM (SELECT word, these.bits & ~coalesce(those.bits, 0::UBIGINT) AS bits "
            f"FROM {merged.format('these')} LEFT JOIN {merged.format('those')} USING (word)) "
            "WHERE bits <> 0 ORDER BY word",
            these=these,
            those=those,
        )

    def _query(self, sql: str, **tables: pa.Table) -> pa.Table:
        with self._database.cursor() as cursor, duck_errors():
            for name, table in tables.items():
                cursor.register(name, table)
            return cursor.sql(sql).to_arrow_reader().read_all()
