"""What each part of the dashboard shows, ready to be JSON.

Times are given as ages, so the browser's clock need not agree with the master's.
"""

import time
from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime
from itertools import islice, takewhile
from typing import Any

from wattdb_master.cluster.cluster import Cluster
from wattdb_master.execution.history import History
from wattdb_master.execution.statement import Statement
from wattdb_master.monitoring.ledger import Ledger
from wattdb_master.monitoring.metrics import ACTIVE_STATES
from wattdb_master.monitoring.timeline import Timeline
from wattdb_master.store.store import Store

QUERIES_MAX = 100

_LISTED_CHARACTERS_MAX = 300
_EVENT_FIELDS = ("node", "from_state", "to_state", "reason")
_QUERY_FIELDS = (
    *("id", "state", "waiting_for", "error", "queued_s", "elapsed_s", "cpu_s"),
    *("rows", "network_bytes", "spilled_bytes", "joules", "cached"),
)


def cluster(cluster: Cluster, ledger: Ledger, history: History) -> dict[str, Any]:
    nodes = cluster.node_rows()
    states: list[str] = [statement.state for statement in history.recent()]
    return {
        "policy": cluster.energy.policy,
        "nodes": nodes,
        "joules": ledger.total("joules"),
        "always_on_joules": ledger.total("always_on_joules"),
        "saved_joules": ledger.saved_joules(),
        "joules_by_purpose": ledger.by_purpose(),
        "queries": {state: states.count(state) for state in ACTIVE_STATES},
    }


def timeline(cluster: Cluster, timeline: Timeline, span_s: int) -> dict[str, Any]:
    """Power events come newest first."""
    now = datetime.now(UTC)
    events = (
        {key: event[key] for key in _EVENT_FIELDS}
        | {"ago_s": (now - event["time"]).total_seconds()}
        for event in reversed(cluster.power_events())
    )
    return {
        "series": timeline.series(span_s, time.monotonic()),
        "events": list(takewhile(lambda event: event["ago_s"] < span_s, events)),
    }


def queries(history: History, find: str) -> list[dict[str, Any]]:
    """Those that have not ended come first, and then the newest."""
    statements = sorted(history.recent(), key=lambda s: (s.state not in ACTIVE_STATES, -s.id))
    found = (s for s in statements if not find or find.lower() in f"{s.state} {s.sql}".lower())
    return [
        _figures(statement) | {"sql": statement.sql[:_LISTED_CHARACTERS_MAX]}
        for statement in islice(found, QUERIES_MAX)
    ]


def query(statement: Statement) -> dict[str, Any]:
    return _figures(statement) | {"sql": statement.sql, "plan": statement.plan}


def tables(store: Store) -> list[dict[str, Any]]:
    by_name: dict[str, list[dict[str, Any]]] = {
        label: [] for label in sorted(t.label for t in store.snapshot.definitions.tables.values())
    }
    for copy in store.shards_table().to_pylist():
        by_name.setdefault(copy["table_name"], []).append(copy)
    return [_table(name, copies) for name, copies in by_name.items()]


def _table(name: str, copies: list[dict[str, Any]]) -> dict[str, Any]:
    """`copies` are its rows of sys.shards."""
    fullest = {copy["shard"]: copy for copy in sorted(copies, key=lambda copy: copy["rows"])}
    by_node = defaultdict(list)
    for copy in copies:
        by_node[copy["node"]].append(copy)
    return {
        "name": name,
        "shards": len(fullest),
        **_amount(fullest.values()),
        "copies": [
            {"node": node, "up_to_date": all(c["up_to_date"] for c in held), **_amount(held)}
            for node, held in by_node.items()
        ],
    }


def _amount(copies: Collection[dict[str, Any]]) -> dict[str, int]:
    return {key: sum(copy[key] for copy in copies) for key in ("rows", "bytes")}


def _figures(statement: Statement) -> dict[str, Any]:
    return {field: getattr(statement, field) for field in _QUERY_FIELDS} | {
        "ago_s": (datetime.now(UTC) - statement.started).total_seconds(),
        "nodes": sorted(statement.nodes),
    }
