"""The kinds of query that a load is made of, all on the TPC-H tables."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from enum import StrEnum
from random import Random

from wattdb_bench.tpch.queries import Query, draw_queries


class Workload(StrEnum):
    TPCH = "tpch"
    """The 22 queries."""
    SORTS = "sorts"
    """Sorts and windows, which cost far more than their input costs to ship."""
    SCANS = "scans"
    """Filters and small aggregates, which are cheapest at the data."""


_YEAR_SHIPPED = "l_shipdate >= DATE '{day}' AND l_shipdate < DATE '{day}' + INTERVAL 1 YEAR"

_TEMPLATES = {
    Workload.SORTS: {
        "running totals": """
            SELECT max(running) AS highest, sum(place) AS places
            FROM (
                SELECT sum(l_extendedprice) OVER (PARTITION BY l_suppkey ORDER BY l_shipdate)
                        AS running,
                    rank() OVER (PARTITION BY l_partkey ORDER BY l_extendedprice DESC) AS place
                FROM lineitem WHERE {year})""",
        "moving median": """
            SELECT count(*) AS lines_above
            FROM (
                SELECT l_extendedprice, quantile_disc(l_extendedprice, 0.5) OVER (
                    PARTITION BY l_suppkey ORDER BY l_shipdate, l_extendedprice ROWS 20 PRECEDING
                ) AS usual
                FROM lineitem WHERE {year})
            WHERE l_extendedprice > usual""",
        "price deciles": """
            SELECT decile, min(l_extendedprice) AS lowest, max(gap) AS widest_gap
            FROM (
                SELECT l_extendedprice, ntile(10) OVER by_price AS decile,
                    l_extendedprice - lag(l_extendedprice) OVER by_price AS gap
                FROM lineitem WHERE {year}
                WINDOW by_price AS (ORDER BY l_extendedprice))
            GROUP BY decile ORDER BY decile""",
        "sorted comments": """
            SELECT count(*) FILTER (l_comment = previous) AS repeats
            FROM (
                SELECT l_comment, lag(l_comment) OVER (ORDER BY l_comment) AS previous
                FROM lineitem WHERE {year})""",
    },
    Workload.SCANS: {
        "revenue": """
            SELECT sum(l_extendedprice * (1 - l_discount)) AS revenue
            FROM lineitem WHERE l_commitdate >= DATE '{day}'""",
        "late lines": """
            SELECT l_shipmode, count(*) AS late
            FROM lineitem WHERE l_receiptdate > l_commitdate AND l_shipdate >= DATE '{day}'
            GROUP BY l_shipmode ORDER BY l_shipmode""",
        "comment search": """
            SELECT count(*) AS lines FROM lineitem WHERE l_comment LIKE '%express%' AND {year}""",
    },
}


def draw_workload(workload: Workload, scale: float, random: Random) -> list[Query]:
    """Each query of the workload once, with fresh parameters."""
    if workload is Workload.TPCH:
        return draw_queries(scale, random)
    queries = []
    for name, template in _TEMPLATES[workload].items():
        day = date(1993, 1, 1) + timedelta(days=random.randrange(4 * 365))
        queries.append(Query(name, template.format(day=day, year=_YEAR_SHIPPED.format(day=day))))
    return queries


def deal(queries: Sequence[Query], random: Random) -> Iterator[Query]:
    """Shuffle and deal without end, so that any long stretch has the same mix."""
    while True:
        yield from random.sample(queries, len(queries))
