"""The rules of placement and merging, which need no cluster."""

import random
from itertools import pairwise

import duckdb
import pytest

from wattdb_master.catalog.buckets import BUCKETS, INTEGER_SCHEME, bucket_sql
from wattdb_master.catalog.contents import Contents, Segment
from wattdb_master.catalog.definitions import Layout, Table
from wattdb_master.store.placement import place, tiers
from wattdb_master.upkeep.compaction import to_merge


def nodes(*widths):
    return dict(zip("abcdefghijklmnop", widths, strict=False))


@pytest.mark.parametrize(
    ("widths", "copies", "expected"),
    [
        (nodes(1, 1, 1), None, "a b c"),
        (nodes(1, 1, 1), 1, "abc"),
        (nodes(1, 1, 1, 1), 2, "a bcd"),
        (nodes(1, 1, 1, 1, 1, 1), 3, "a bc def"),
        (nodes(1, 1), 3, "a b"),
        (nodes(2, 2, 2, 2, 2, 2, 2), None, "ab cd efg"),
        (nodes(2, 2, 1), None, "c ab"),
        (nodes(3, 3, 3, 3), None, "ab cd"),
    ],
)
def test_tiers(widths, copies, expected):
    assert " ".join(map("".join, tiers(widths, copies))) == expected


def test_each_tier_holds_every_bucket_once_in_equal_shares():
    rng = random.Random(1)
    for _ in range(300):
        widths = nodes(*rng.choices([1, 1, 2, 3, 5], k=rng.randint(1, 12)))
        copies = rng.choice([None, 1, 2, 3])
        table = Table("main", "t", "", "id", (), 0, Layout("sharded", copies=copies))
        shards = place(table, Contents(), widths).shards
        assert (shards[0].buckets[0], shards[-1].buckets[1]) == (0, BUCKETS)
        assert all(one.buckets[1] == other.buckets[0] for one, other in pairwise(shards))
        least = 1 if copies == 1 else min(2, len(widths))
        assert all(least <= len(set(shard.nodes)) <= (copies or 99) for shard in shards)
        for tier in tiers(widths, copies):
            for node in tier:
                held = sum(len(range(*shard.buckets)) for shard in shards if node in shard.nodes)
                assert abs(held - BUCKETS / len(tier)) <= 1


def test_merging_keeps_segments_few_and_rewrites_each_row_seldom():
    def segment(size_bytes):
        return Segment("", (0, BUCKETS), size_bytes // 10, size_bytes, 0, {}, (0, 0))

    rng = random.Random(2)
    segments, loaded, rewritten = [], 0, 0
    for _ in range(2000):
        segments.append(segment(rng.randrange(1_000_000, 3_000_000)))
        loaded += segments[-1].bytes
        while chosen := to_merge(segments, 2**40, 2**40):
            segments = [each for each in segments if not any(each is c for c in chosen)]
            segments.append(segment(sum(each.bytes for each in chosen)))
            rewritten += segments[-1].bytes
        assert len(segments) <= 16
    assert rewritten < 8 * loaded


def test_the_hash_that_stored_rows_were_placed_by_has_not_changed():
    def bucket(value, scheme):
        return duckdb.sql(f"SELECT {bucket_sql(value, scheme)}").fetchall()[0][0]

    assert [
        bucket(value, INTEGER_SCHEME) for value in ("1", "-3::TINYINT", "-3::HUGEINT", "NULL::INT")
    ] == [40503, 9561, 9561, 0]
    assert bucket("'Oslo'", "VARCHAR") == 33780
