from random import Random

import pytest

from wattdb_bench.tpch import parameters
from wattdb_bench.tpch.data import table_files
from wattdb_bench.tpch.queries import QUERY_NUMBERS, draw_queries, query_sql
from wattdb_bench.tpch.systems import open_parquet


@pytest.fixture(scope="module")
def database():
    with open_parquet(table_files(0.01), threads=1) as database:
        yield database


@pytest.mark.parametrize(
    ("words", "sql"),
    [
        (parameters.COLORS, "SELECT unnest(split(p_name, ' ')) FROM part"),
        (parameters.NATIONS, "SELECT n_name FROM nation"),
        (parameters.REGIONS, "SELECT r_name FROM region"),
        (parameters.SEGMENTS, "SELECT c_mktsegment FROM customer"),
        (parameters.SHIP_MODES, "SELECT l_shipmode FROM lineitem"),
        (sum(parameters.TYPE_SYLLABLES, ()), "SELECT unnest(split(p_type, ' ')) FROM part"),
        (
            sum(parameters.CONTAINER_SYLLABLES, ()),
            "SELECT unnest(split(p_container, ' ')) FROM part",
        ),
    ],
)
def test_parameters_are_drawn_from_exactly_the_words_in_the_data(database, words, sql):
    assert sorted(words) == sorted(word for (word,) in database.sql(sql).distinct().fetchall())


def test_a_market_share_is_asked_for_a_nation_in_its_own_region(database):
    random = Random(0)
    drawn = [parameters.random_parameters(8, random) for _ in range(400)]
    pairs = database.sql(
        "SELECT n_name, r_name FROM nation JOIN region ON n_regionkey = r_regionkey"
    )
    assert {(each["nation"], each["region"]) for each in drawn} == set(pairs.fetchall())


@pytest.mark.parametrize(
    ("number", "first", "last"),
    [
        (3, "1995-03-01", "1995-03-31"),
        (4, "1993-01-01", "1997-10-01"),
        (10, "1993-02-01", "1995-01-01"),
        (14, "1993-01-01", "1997-12-01"),
        (20, "1993-01-01", "1997-01-01"),
    ],
)
def test_dates_span_the_range_in_the_specification(number, first, last):
    random = Random(0)
    dates = [str(parameters.random_parameters(number, random)["date"]) for _ in range(1000)]
    assert (min(dates), max(dates)) == (first, last)


def test_a_seed_fixes_the_parameters_and_every_query_varies_with_it():
    assert draw_queries(1, Random(7)) == draw_queries(1, Random(7))
    for number in QUERY_NUMBERS:
        assert len({query_sql(number, 1, Random(seed)) for seed in range(10)}) > 1


def test_the_important_share_of_stock_shrinks_as_the_data_grows():
    assert "* 0.0000100000" in query_sql(11, scale=10)


@pytest.mark.parametrize(
    ("number", "rows"), [(1, 4), (4, 5), (5, 5), (7, 4), (8, 2), (12, 2), (22, 7)]
)
def test_validation_parameters_give_the_groups_that_the_specification_shows(database, number, rows):
    assert len(database.sql(query_sql(number, 0.01)).fetchall()) == rows
