"""Random statements whose effect does not depend on the order of rows."""

import random
from itertools import count

_TYPES = ["INT", "BIGINT", "VARCHAR", "DECIMAL(12, 2)", "DOUBLE", "DATE", "INT[]"]
_NAMES = ["a", "b", "c", "side.a", "side.d"]
_ROWS_MAX = 20_000


class Workload:
    """Every table has `id` and `n`. The rest of what is there is read from the oracle's DuckDB."""

    def __init__(self, seed, duck, placements):
        self._random, self._duck, self._placements = random.Random(seed), duck, placements
        self._serials = count()

    def statement(self):
        kinds = {
            self._create: 3,
            self._drop: 1,
            self._alter: 5,
            self._index: 2,
            self._view: 1,
            self._insert_values: 22,
            self._insert_many: 8,
            self._insert_from: 4,
            self._upsert: 8,
            self._update: 12,
            self._update_from: 4,
            self._delete: 9,
            self._merge: 5,
            self._truncate: 0.5,
            self._select: 10,
        }
        tables = self._column("SELECT schema_name || '.' || table_name FROM duckdb_tables()")
        if len(tables) < 2:
            return self._create(None, None)
        (make,) = self._random.choices(list(kinds), list(kinds.values()))
        table, other = self._random.choices(sorted(tables), k=2)
        if self._column(f"SELECT count(*) FROM {table}")[0] > _ROWS_MAX:
            return f"DELETE FROM {table} WHERE id % 4 > 0"
        return make(table, other)

    def _create(self, _, other):
        head = self._pick("CREATE TABLE", "CREATE OR REPLACE TABLE", "CREATE TABLE IF NOT EXISTS")
        head, placement = f"{head} {self._pick(*_NAMES)}", self._pick(*self._placements)
        if other and self._chance(0.25):
            return f"{head}{placement} AS FROM {other} WHERE {self._condition()}"
        columns = [
            f"id {self._pick('INT', 'BIGINT')} {self._pick('', 'PRIMARY KEY', 'UNIQUE')}",
            f"n INT {self._pick('', 'DEFAULT 3 NOT NULL', 'CHECK (n % 97 <> 96)')}",
            *(self._new_column() for _ in range(self._random.randrange(3))),
        ]
        return f"{head} ({', '.join(columns)}){placement}"

    def _drop(self, table, _):
        return f"DROP TABLE {table}"

    def _alter(self, table, _):
        column, _ = self._pick(*self._extras(table) or [("absent", "")])
        change = self._pick(
            f"ADD COLUMN {self._new_column()}",
            f"ADD COLUMN {self._new_column()}",
            f"DROP COLUMN {column}",
            f"RENAME {column} TO x{next(self._serials)}",
            f"RENAME TO {self._pick('a', 'b', 'c', 'd')}",
            f"ALTER {column} TYPE VARCHAR",
            f"ALTER n {self._pick('SET', 'DROP')} NOT NULL",
            "ALTER n SET DEFAULT 8",
        )
        return f"ALTER TABLE {table} {change}"

    def _index(self, table, _):
        name = self._pick("i", "j")
        if self._chance(0.6):
            return f"DROP INDEX {self._pick('', 'side.')}{name}"
        return f"CREATE INDEX {name} ON {table} ({self._pick('id', 'n', 'n, id')})"

    def _view(self, table, _):
        return f"CREATE OR REPLACE VIEW v AS SELECT id, n FROM {table} WHERE {self._condition()}"

    def _insert_values(self, table, _):
        columns = [("n", "INT"), *self._extras(table)]
        rows = (
            f"({self._id()}, {', '.join(self._value(t, self._id()) for _, t in columns)})"
            for _ in range(self._pick(1, 1, 1, 3, 8))
        )
        names = ", ".join(name for name, _ in columns)
        return f"INSERT INTO {table} (id, {names}) VALUES {', '.join(rows)}{self._returning()}"

    def _insert_many(self, table, _):
        ignoring = self._pick("", " OR IGNORE")
        return f"INSERT{ignoring} INTO {table} BY NAME {self._generated(table)}"

    def _insert_from(self, table, other):
        shifted = f"id + {self._random.randrange(100_000)}"
        return f"INSERT INTO {table} (id, n) SELECT {shifted}, n FROM {other} WHERE n % 3 = 0"

    def _upsert(self, table, _):
        if self._chance(0.3):
            return f"INSERT OR REPLACE INTO {table} BY NAME {self._generated(table)}"
        return (
            f"INSERT INTO {table} (id, n) VALUES ({self._id()}, 1) ON CONFLICT (id) "
            f"DO UPDATE SET n = n + excluded.n WHERE n < 80{self._returning()}"
        )

    def _update(self, table, _):
        # DuckDB checks keys a vector at a time, so no new id is one that another row gives up.
        moved = f"id = id % 1000000 + {next(self._serials) + 1}000000"
        changes = [f"{name} = {self._value(t, 'id % 999')}" for name, t in self._extras(table)]
        change = self._pick("n = (n + 1) % 90", "n = DEFAULT", moved, *changes)
        return f"UPDATE {table} SET {change} WHERE {self._condition()}{self._returning()}"

    def _update_from(self, table, other):
        return f"UPDATE {table} t SET n = s.n FROM {self._summary(other)} WHERE s.id = t.id"

    def _delete(self, table, other):
        if self._chance(0.2):
            return f"DELETE FROM {table} t USING {self._summary(other)} WHERE s.id = t.id + 1"
        return f"DELETE FROM {table} WHERE {self._condition()}{self._returning()}"

    def _merge(self, table, other):
        return (
            f"MERGE INTO {table} t USING {self._summary(other)} ON s.id = t.id "
            "WHEN MATCHED AND t.n % 5 = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET n = s.n // 2 "
            "WHEN NOT MATCHED THEN INSERT (id, n) VALUES (id, n)"
            + self._pick("", " WHEN NOT MATCHED BY SOURCE AND id % 11 = 0 THEN DELETE")
        )

    def _truncate(self, table, _):
        return f"TRUNCATE {table}"

    def _select(self, table, other):
        return self._pick(
            f"SELECT * FROM {table} WHERE id = {self._id()}",
            f"SELECT count(*), sum(id), sum(n) FROM {self._pick(table, table, 'v')}",
            f"SELECT count(*), sum(a.n * b.n) FROM {table} a JOIN {other} b USING (id)",
        )

    def _generated(self, table):
        first, rows = self._id(), self._pick(20, 100, 700, 3000)
        values = "".join(f", {self._value(t, 'i')} AS {name}" for name, t in self._extras(table))
        return f"SELECT i AS id, i % 90 AS n{values} FROM range({first}, {first + rows}) r(i)"

    def _summary(self, table):
        return f"(SELECT id, max(n) AS n FROM {table} WHERE {self._condition()} GROUP BY id) s"

    def _condition(self):
        first = self._id()
        return self._pick(
            f"id = {first}",
            f"id BETWEEN {first} AND {first + 300}",
            f"id % 7 = {first % 7}",
            f"n IN ({first % 90}, 3, 8)",
        )

    def _new_column(self):
        type_name = self._pick(*_TYPES)
        default = self._pick("", f" DEFAULT ({self._value(type_name, self._id())})")
        return f"x{next(self._serials)} {type_name}{default}"

    def _value(self, type_name, number):
        if self._chance(0.05):
            return "NULL"
        if type_name in ("VARCHAR", "DATE", "INTEGER[]", "INT[]"):
            forms = {"VARCHAR": "'é' || ({})", "DATE": "DATE '2020-01-01' + ({})::INT"}
            return forms.get(type_name, "[{}, NULL]").format(number)
        return f"({number}) % 100"

    def _id(self):
        return self._random.randrange(-20, self._pick(50, 4000, 30_000))

    def _returning(self):
        return self._pick("", "", "", " RETURNING *")

    def _extras(self, table):
        described = self._duck.execute(f"DESCRIBE {table}").fetchall()
        return [(name, type_name) for name, type_name, *_ in described[2:]]

    def _column(self, sql):
        return [value for (value,) in self._duck.execute(sql).fetchall()]

    def _pick(self, *choices):
        return self._random.choice(choices)

    def _chance(self, share):
        return self._random.random() < share
