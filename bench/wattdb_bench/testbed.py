"""The cluster under test: one that the benchmark starts, or one of the user's."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from tempfile import TemporaryDirectory

from adbc_driver_manager.dbapi import Connection

import wattdb
from wattdb.admin import Admin
from wattdb.loading import load_files
from wattdb.local import LocalCluster
from wattdb_bench.progress import step
from wattdb_bench.tpch.data import cache_directory
from wattdb_bench.tpch.layouts import Layout, table_options

_ROLES = ("master", "storage", "processing")


@dataclass(frozen=True, kw_only=True)
class LocalOptions:
    storage: int
    processing: int = 0
    threads: int = 1
    node_memory_bytes: int | None = None
    profile: str = "host"
    pace_cores: float | None = None


@dataclass(frozen=True)
class Node:
    name: str
    role: str
    cores: float
    profile: str


@dataclass(frozen=True)
class ClusterShape:
    """What a result says of its cluster. It never has the URL, which holds a token."""

    master: Node
    nodes: list[Node]
    """Storage nodes come first."""
    local: LocalOptions | None
    """None when the cluster is the user's."""

    def count(self, role: str) -> int:
        return sum(node.role == role for node in self.nodes)


@dataclass(frozen=True)
class Testbed:
    """A running cluster, and the schema in it that holds the benchmark's tables."""

    url: str
    schema: str
    local: LocalOptions | None = None

    @property
    def admin(self) -> Admin:
        return Admin(self.url)

    def shape(self) -> ClusterShape:
        rows = sorted(self.admin.nodes(), key=lambda row: _ROLES.index(row["role"]))
        master, *nodes = (Node(*(row[field.name] for field in fields(Node))) for row in rows)
        return ClusterShape(master, nodes, self.local)

    def connect(self, placement: str = "auto") -> Connection:
        connection = wattdb.connect(self.url)
        with connection.cursor() as cursor:
            cursor.execute(
                f"USE {self.schema}; SET result_cache = false; SET placement = '{placement}'"
            )
        return connection

    def load(self, files: dict[str, Path], layout: Layout, copies: int | None) -> None:
        with step("Loading WattDB") as update, self.connect() as connection:
            for done, (table, file) in enumerate(files.items()):
                update(done / len(files), table)
                options = table_options(layout, table)
                its_copies = None if options.replicated else copies
                # Unqualified, the name could be that of one of the user's tables.
                name = f"{self.schema}.{table}"
                load_files(connection, name, [file], copies=its_copies, **asdict(options))


@contextmanager
def scratch_directory() -> Iterator[Path]:
    # The system's directory for temporary files is often in memory, which gigabytes would fill.
    with TemporaryDirectory(prefix="run-", dir=cache_directory()) as directory:
        yield Path(directory)


@contextmanager
def open_testbed(cluster: LocalOptions | str, scratch: Path) -> Iterator[Testbed]:
    """Start a cluster in `scratch`, with whatever an earlier one loaded there, or use a URL."""
    if isinstance(cluster, LocalOptions):
        local = LocalCluster(scratch / "cluster", policy="static", **asdict(cluster))
        with ExitStack() as stack:
            nodes = cluster.storage + cluster.processing
            paced = "paced " if cluster.pace_cores else ""
            with step(f"Starting a master and {nodes} {paced}node{'s' * (nodes != 1)}"):
                stack.enter_context(local)
            yield Testbed(local.url, "main", cluster)
        return
    # A schema of our own, dropped at the end, keeps us away from the user's tables.
    schema = f"bench_{secrets.token_hex(4)}"
    _execute(cluster, f"CREATE SCHEMA {schema}")
    try:
        yield Testbed(cluster, schema)
    finally:
        _execute(cluster, f"DROP SCHEMA {schema} CASCADE")


def _execute(url: str, sql: str) -> None:
    with wattdb.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute(sql)
