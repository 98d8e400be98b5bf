"""The SQL of the 22 queries."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from random import Random

from wattdb_bench.tpch.parameters import VALIDATION, random_parameters

QUERY_NUMBERS = range(1, 23)


@dataclass(frozen=True)
class Query:
    name: str
    sql: str


def draw_queries(scale: float, random: Random | None) -> list[Query]:
    return [Query(f"Q{number}", query_sql(number, scale, random)) for number in QUERY_NUMBERS]


def query_sql(number: int, scale: float = 1, random: Random | None = None) -> str:
    """One query, with parameters drawn from `random`, or else the validation parameters."""
    parameters = VALIDATION[number] if random is None else random_parameters(number, random)
    return _template(number).format(fraction=f"{0.0001 / scale:.10f}", **parameters)


@cache
def _template(number: int) -> str:
    return (files(__package__) / "templates" / f"q{number:02}.sql").read_text(encoding="utf-8")
