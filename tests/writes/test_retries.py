"""A node that dies in the moment between a write's last row and its commit."""

from contextlib import nullcontext
from unittest.mock import MagicMock

import pytest
from duckdb import StatementType as Kind

from wattdb_common.errors import UnavailableError, WattError
from wattdb_master.cluster.grants import RefusedError
from wattdb_master.script import Step
from wattdb_master.session import Session
from wattdb_master.writes.writes import Outcome

LOST = UnavailableError("storage-1 cannot be reached")


@pytest.mark.parametrize(
    ("commits", "succeeds"),
    [
        ([LOST, None], True),
        ([LOST, LOST, LOST], False),
        ([RefusedError("no node can be woken")], False),
        ([WattError("committed, but on the master's disk alone")], False),
    ],
)
def test_a_lone_write_runs_again_only_if_that_is_safe_and_may_help(commits, succeeds):
    database = MagicMock()
    database.queries.splitter.steps_of = lambda sql: [Step(sql, Kind.UPDATE)]
    database.writes.execute.return_value = Outcome(1)
    database.store.begin.return_value.commit.side_effect = commits
    with nullcontext() if succeeds else pytest.raises(WattError, match=str(commits[-1])):
        Session(database, read_only=False).execute("UPDATE t SET n = n + 1")
    assert database.writes.execute.call_count == len(commits)
