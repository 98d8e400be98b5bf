"""A local cluster, seen through SQL and through its files."""

import os
import shutil
import signal
from contextlib import suppress

from adbc_driver_manager import Error as DriverError

import wattdb
from tests.cluster.processes import eventually
from wattdb.connection import plain_errors
from wattdb.local.cluster import LocalCluster

TYPED_VALUES = {
    "id INTEGER": "id",
    "tag VARCHAR COLLATE NOCASE": "md5(id::VARCHAR)",
    "e ENUM('b', 'a')": "['a', 'b'][id % 2 + 1]",
    "i INTERVAL": "to_hours(id * 3000000)",
    "h HUGEINT": "(id::HUGEINT << 117) - 1",
    "u UUID": "md5(id::VARCHAR)::UUID",
    "s STRUCT(x INTEGER[])": "{'x': [id, NULL]}",
    "m MAP(INTEGER, DOUBLE)": "MAP {id: id / 3}",
    "b BIT": "id::BIT",
    "j JSON": "to_json(id)",
    "f BOOLEAN": "id % 3 = 0",
    "z TIMESTAMPTZ": "make_timestamptz(id)",
    "w TIMETZ": "'01:02:03+04'",
    "d DATE": "if(id % 5 = 0, 'infinity'::DATE, DATE '2020-01-01' + id::INTEGER)",
    "o UNION(n BIGINT, t VARCHAR)": "union_value(n := id)",
    "empty UNION(n BIGINT)[]": "[]",
    "missing DECIMAL(30, 4)": "NULL",
    "a BIGINT[2]": "[id, id]",
    "y BLOB": "unhex(md5(id::VARCHAR))",
    "g BIGNUM": "id::BIGNUM",
}
"""Columns, each with its value in a row numbered `id`."""


def run(connection, sql):
    with plain_errors(), connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchall()


class Rig:
    """Its nodes sleep only when they are told to, unless `policy` says otherwise."""

    def __init__(self, directory, **options):
        self.directory = directory
        self.options = {"storage": 2, "processing": 0, "policy": "static", "threads": 1} | options
        self.cluster = self.connection = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self, **options):
        self.cluster = LocalCluster(self.directory, **self.options | options)
        self.cluster.start()
        self.options = {key: self.options[key] for key in ("processing", "policy", "threads")}
        self.connection = self.connect()

    def stop(self):
        self._disconnect()
        self.cluster.stop()

    def reconnect(self):
        self._disconnect()
        self.connection = self.connect()

    def _disconnect(self):
        connection, self.connection = self.connection, None
        if connection:
            with suppress(DriverError):
                connection.close()

    def restart(self, without=None, **options):
        """`without` names a machine whose directory is deleted meanwhile."""
        self.stop()
        if without:
            shutil.rmtree(self.directory / without)
        self.start(**options)

    def connect(self):
        connection = wattdb.connect(self.cluster.url)
        run(connection, "SET result_cache = false")
        return connection

    def sql(self, sql):
        return run(self.connection, sql)

    def one(self, sql):
        [row] = self.sql(sql)
        return row[0] if len(row) == 1 else row

    def only_awake(self, *names):
        nodes = [name for (name,) in self.sql("SELECT name FROM sys.nodes WHERE role = 'storage'")]
        for name in sorted(nodes, key=lambda name: name not in names):
            self.cluster.admin.pin(name, "awake" if name in names else "asleep")

    def wakes_of(self, name):
        events = f"sys.power_events WHERE node = '{name}' AND from_state = 'asleep'"
        return self.one(f"SELECT count(*) FROM {events}")

    def kill(self, name):
        os.kill(self.cluster.pids()[name], signal.SIGKILL)

    def unplug(self, name):
        """Kill a node's network card with it, so that nothing can wake it."""
        [card] = [card for card in self.cluster._cards if card.log.stem == name]
        card.process.kill()
        state = f"SELECT state FROM sys.nodes WHERE name = '{name}'"
        eventually(lambda: self.one(state) != "awake")

    def files(self, machine):
        return sorted((self.directory / machine).rglob("*.segment"))

    def rows_by_node(self, table):
        shards = f"sys.shards WHERE table_name = '{table}'"
        return dict(self.sql(f"SELECT node, sum(rows)::BIGINT FROM {shards} GROUP BY node"))

    def up_to_date(self):
        return self.one("SELECT bool_and(up_to_date) FROM sys.shards")


def numbers(first, count):
    return f"SELECT range AS id, md5(range::VARCHAR) AS tag FROM range({first}, {first + count})"


def digest(table):
    return f"SELECT count(*), sum(id)::BIGINT, bit_xor(hash(tag)) FROM {table}"
