"""What is derived step by step equals what is derived at once."""

from random import Random

import duckdb
import pyarrow as pa
import pytest

from wattdb_master.catalog.contents import Change, Contents, Entry
from wattdb_master.catalog.definitions import Index, Table, View
from wattdb_master.catalog.snapshot import Definitions
from wattdb_master.store.delete_vectors import DeleteVectors, vector_sql


@pytest.mark.parametrize("count", [0, 1, 20, 5000])
def test_few_and_many_row_ids_give_the_same_vector(count):
    random = Random(count)
    drawn = [random.choice([None, 63, 2**40, random.randrange(300)]) for _ in range(count)]
    ids = pa.table({"id": pa.array(drawn, pa.int64())})
    with duckdb.connect() as database:
        expected = database.register("ids", ids).sql(vector_sql("id", "ids WHERE id NOT NULL"))
        found = DeleteVectors(database).of_rows(iter(ids.to_batches(7)))
        assert found == expected.to_arrow_table()


@pytest.mark.parametrize("seed", range(5))
def test_contents_keep_every_entry_through_changes(seed):
    random, contents = Random(seed), Contents()
    for step in range(60):
        delta = Entry.of(pa.table({random.choice("ab"): [step]}))
        deleted = Entry.of(pa.table({"word": [step], "bits": [1]}))
        removed = frozenset(random.sample(sorted(contents.ids), step % 9 == 8))
        change = Change((), (delta,) * (step % 3 > 0), (deleted,) * (step % 2), removed)
        contents = change.applied_to(contents)
        afresh = Contents((), contents.deltas, contents.deletes)
        if random.random() < 0.8:
            assert (contents.delta, contents.delete_vector) == (afresh.delta, afresh.delete_vector)


@pytest.mark.parametrize("seed", range(5))
def test_definitions_find_the_same_relations_after_changes(seed):
    random, definitions = Random(seed), Definitions()
    names = ["ride", "a ride", "stop", "by_day", "%"]
    for step in range(60):
        name, schema = random.choice(names), random.choice(["main", "other"])
        index = Index((1,), "INDEX", random.choice(names))
        table = Table(schema, name, "", str(step), (), 1, indexes=(index,))
        added = random.choice([[], [table], [View(schema, name, "", "FROM stop", ())]])
        removed = random.sample(sorted(definitions.relations), len(definitions.relations) // 4)
        definitions = definitions.changed(removed, added)
        afresh = Definitions(definitions.schemas, definitions.relations)
        assert definitions.tables == afresh.tables
        for each in names:
            assert set(definitions.mentioned_in(each)) == set(afresh.mentioned_in(each))
