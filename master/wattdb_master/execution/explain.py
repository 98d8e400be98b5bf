"""The EXPLAIN statement."""

from collections.abc import Generator
from contextlib import closing

import pyarrow as pa
from duckdb import StatementType as Kind

from wattdb_common.errors import UnsupportedError
from wattdb_common.units import format_time
from wattdb_master.catalog.snapshot import Snapshot
from wattdb_master.execution.analyze import analysis
from wattdb_master.execution.outline import plan_text
from wattdb_master.execution.queries import Queries
from wattdb_master.execution.run import QueryRun
from wattdb_master.execution.statement import Statement
from wattdb_master.planner.parameters import Values
from wattdb_master.planner.plan import ClusterPlan
from wattdb_master.planner.tokens import tokens_of

EXPLAIN_SCHEMA = pa.schema({"explain_key": pa.string(), "explain_value": pa.string()})

_ON_THE_MASTER = "Runs on the master, since it reads no stored table"


def explained(
    queries: Queries, sql: str, values: Values, snapshot: Snapshot, statement: Statement
) -> Generator[pa.RecordBatch]:
    query, analyzing = _query_of(sql)
    (step,) = queries.splitter.steps_of(query)
    if step.kind != Kind.SELECT:
        raise UnsupportedError("EXPLAIN takes a SELECT")
    if step.pivots:
        query = queries.with_pivot_values(query, snapshot, statement)
    plan = queries.plan(query, values, snapshot, statement.settings)
    if isinstance(plan, ClusterPlan):
        run = QueryRun(queries.services, plan, snapshot, statement)
        if analyzing:
            _exhaust(run.rows(plain=True))
            text = analysis(run, statement, queries.services.cluster)
        else:
            text = plan_text(run.likely_assignment().outline)
    elif analyzing:
        _exhaust(queries.client_rows(plan, snapshot, statement))
        took = f"Running {format_time(statement.elapsed_s)}"
        text = f"{_ON_THE_MASTER}\n{took}\nBottleneck: CPU. A faster master would help."
    else:
        text = _ON_THE_MASTER
    statement.explain = lambda: text
    key = "analyzed_plan" if analyzing else "physical_plan"
    yield pa.record_batch([[key], [text]], schema=EXPLAIN_SCHEMA)


def _query_of(sql: str) -> tuple[str, bool]:
    """The statement that is explained, and whether it is to run."""
    tokens = tokens_of(sql)
    words = [token.word for token in tokens]
    if words[1] in ("ANALYZE", "ANALYSE"):
        return sql[tokens[2].start :], True
    if words[1:4] == ["(", "ANALYZE", ")"]:
        return sql[tokens[4].start :], True
    if words[1] == "(" and words[2] in ("ANALYZE", "FORMAT", "SQL"):
        raise UnsupportedError("the only option of EXPLAIN is ANALYZE")
    return sql[tokens[1].start :], False


def _exhaust(rows: Generator[pa.RecordBatch]) -> None:
    with closing(rows):
        for _ in rows:
            pass
