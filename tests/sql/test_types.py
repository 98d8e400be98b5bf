"""Every type survives storage and an exchange, and reaches the client unchanged or not at all."""

import pytest
from adbc_driver_manager import Error

SHARDED = "WITH (shard_by = 'id')"


def test_every_type_survives_storage_and_exchanges(twins):
    described = twins.duck.sql("DESCRIBE FROM test_all_types()").fetchall()
    names = [f'"{name}"' for name, *_ in described if name != "large_enum"]
    twins.run(
        "SET TimeZone = 'UTC'",
        f"""CREATE TABLE t {SHARDED} AS SELECT range * 3 + row_number() OVER (PARTITION BY range
            ORDER BY "int") AS id, {", ".join(names)} FROM test_all_types(), range(30)""",
    )
    shown = ", ".join(f"{name}::VARCHAR, typeof({name})" for name in names)
    twins.check_on_any_plan(f"SELECT id, {shown} FROM (FROM t ORDER BY id LIMIT 80)")


@pytest.mark.parametrize(
    "value",
    [
        "sum(id)",
        "[sum(id)]",
        "max(md5(id::VARCHAR)::UUID)",
        "max({'a': id}::JSON)",
        "max(to_days(id))",
        "max((id, 'x'))",
        "max(size)",
        "NULL",
        "max(sold)",
    ],
)
def test_a_client_gets_duckdbs_plain_types(shop, value):
    shop.check(f"SELECT {value} FROM sale")


@pytest.mark.parametrize("source", ["sale", "(SELECT 1 AS id)"])
@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("to_hours(9000000 + id)", "interval"),
        ("[to_hours(-9000000 - id)]", "interval"),
        ("170000000000000000000000000000000000000::HUGEINT + id", "DECIMAL"),
        ("('10:00:00+0' || abs(id) % 3 + 1)::TIMETZ", "offset"),
    ],
)
def test_a_value_that_arrow_would_change_is_an_error(shop, source, value, cause):
    with pytest.raises(Error, match=cause):
        shop.ask(f"SELECT {value} FROM {source}")


def test_bits_and_numbers_of_any_length_come_as_text(shop):
    sql = "SELECT '0101'::BIT, (repeat('9', 50) || id)::BIGNUM FROM sale WHERE id = 3"
    assert shop.rows(sql) == [("0101", "9" * 50 + "3")]


def test_sums_of_the_largest_decimals_keep_their_values_and_types(twins):
    twins.run(
        f"""CREATE TABLE edge {SHARDED} AS SELECT id, (id * 99.99)::DECIMAL(4, 2) AS small,
        (id * 9999999999999.99)::DECIMAL(15, 2) AS large FROM range(-1, 2) t(id)"""
    )
    sums = [
        f"{left} {sign} {right}"
        for left in ("small", "large", "(large - 1)")
        for sign in "+-"
        for right in ("1", "0.999", "2147483647", "small", "99999999999999.99::DECIMAL(16, 2)")
    ]
    twins.check(f"SELECT {', '.join(f'{each}, typeof({each})' for each in sums)} FROM edge")
