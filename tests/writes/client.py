"""One connection, whose errors are WattDB's own."""

import wattdb
from wattdb.connection import plain_errors


class Client:
    def __init__(self, url):
        self.connection = wattdb.connect(url)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.connection.close()

    def rows(self, sql, parameters=None):
        with plain_errors(), self.connection.cursor() as cursor:
            return cursor.execute(sql, parameters).fetch_arrow_table()

    def all(self, sql, parameters=None):
        table = self.rows(sql, parameters)
        return list(zip(*(column.to_pylist() for column in table.columns), strict=True))

    def count(self, sql, parameters=None):
        """The number of rows changed, by one run or by one for each row of `parameters`."""
        with plain_errors(), self.connection.cursor() as cursor:
            cursor.executemany(sql, parameters)
            return cursor.rowcount

    def ingest(self, table, rows, mode, **options):
        with plain_errors(), self.connection.cursor() as cursor:
            return cursor.adbc_ingest(table, rows, mode, **options)
