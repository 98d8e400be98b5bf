"""Seeded tables and queries. Each query has one right answer, whichever plan computes it."""

from dataclasses import dataclass
from itertools import count
from random import Random

# Values of one kind can be compared with each other. `{}` is a small whole number.
TYPES = {
    "int": [
        ("TINYINT", "{} % 100"),
        ("INTEGER", "{}"),
        ("BIGINT", "{}"),
        ("HUGEINT", "{}"),
        ("UINTEGER", "abs({})"),
    ],
    "number": [("DECIMAL(9, 2)", "{} / 2"), ("DECIMAL(18, 4)", "{} / 4"), ("DOUBLE", "{} / 2")],
    "text": [("VARCHAR", "'word ' || {}"), ("VARCHAR", "repeat('é', abs({}) % 20)")],
    "anycase": [("VARCHAR COLLATE NOCASE", "['Oak', 'OAK', 'elm', 'Elm', 'Fir'][abs({}) % 5 + 1]")],
    "time": [
        ("DATE", "DATE '2024-02-27' + {}::INTEGER"),
        ("TIMESTAMP", "TIMESTAMP '2024-02-27' + to_hours({} * 12)"),
        ("TIMESTAMPTZ", "TIMESTAMPTZ '2024-02-27 00:00:00+00' + to_hours({} * 12)"),
    ],
    "span": [("INTERVAL", "to_minutes({})")],
    "flag": [("BOOLEAN", "{} % 2 = 0")],
    "grade": [("ENUM('low', 'mid', 'high')", "['low', 'mid', 'high'][abs({}) % 3 + 1]")],
    "uuid": [("UUID", "md5({}::VARCHAR)")],
    "list": [("INTEGER[]", "range(abs({}) % 4)")],
    "struct": [("STRUCT(a INTEGER, b VARCHAR)", "{{'a': {0} % 3, 'b': 'x' || {0} % 2}}")],
}
_ORDERED = ("int", "number", "text", "time", "span", "anycase")
_NUMERIC = ("int", "number")
# Inexact: it is shown, and never compared.
_ROUGH = "rough"


@dataclass
class Relation:
    sql: str
    columns: dict[str, str]
    """The kind of each."""

    def of(self, *kinds):
        return [name for name, kind in self.columns.items() if kind in kinds]

    @property
    def exact(self):
        return [name for name, kind in self.columns.items() if kind != _ROUGH]


class Generator:
    def __init__(self, seed):
        self.random = Random(seed)
        self.tables = {}
        self._numbers = count()

    def set_up(self):
        """Statements that make and fill the tables."""
        return [sql for number in range(5) for sql in self._table(f"t{number}")]

    def query(self):
        """Its SQL, and whether it has an order."""
        relation = self._relation(self.random.choice([1, 2, 2, 3, 3, 4]))
        shown = [f"lower({c})" if k == "anycase" else c for c, k in relation.columns.items()]
        sql = f"SELECT {', '.join(shown)} FROM ({relation.sql})"
        ordered = len(relation.exact) == len(shown) and self.random.random() < 0.3
        return sql + (f" ORDER BY {self._order(relation.exact)}" if ordered else ""), ordered

    def _table(self, name):
        pick = self.random.choice
        kinds = ["int", "int", "text", *self.random.sample(sorted(TYPES), 3)]
        types = [pick(TYPES[kind]) for kind in kinds]
        self.tables[name] = {f"c{at}": kind for at, kind in enumerate(kinds)}
        columns = ", ".join(f"c{at} {type_name}" for at, (type_name, _) in enumerate(types))
        keys = [f"c{at}" for at, kind in enumerate(kinds) if kind in _ORDERED[:4]]
        copies = pick(["", ", copies = 2", ", copies = 3", "", ""])
        placement = pick(
            [
                "",
                " WITH (replicated = true)",
                f" WITH (shard_by = 'c0'{copies})",
                f" WITH (shard_by = 'c0', sort_by = 'c1'{copies})",
                f" WITH (shard_by = '{pick(keys)}'{copies})",
            ]
        )
        yield f"CREATE TABLE {name} ({columns}){placement}"
        # The later rows lie outside all that the sample, drawn from the first, has seen.
        for rows, shift in pick(
            [[(150, 0)], [(160, 0), (70, 30), (3, 90)], [(2, 0)], [(90, 0)], []]
        ):
            values = ", ".join(self._values(value, shift) for _, value in types)
            yield f"INSERT INTO {name} SELECT {values} FROM range({rows}) t(i)"
        if self.random.random() < 0.3:
            yield f"DELETE FROM {name} WHERE c1 % 5 = 1"

    def _values(self, value, shift):
        drawn = f"hash(i, {self.random.randrange(1000)})"
        spread, nulls = self.random.choice([3, 20, 60, 200]), self.random.choice([0, 0, 5, 40])
        skew = self.random.choice([0, 0, 0, 25])
        number = (
            f"(CASE WHEN {drawn} % 100 < {nulls} THEN NULL WHEN {drawn} % 97 < {skew} THEN 1 "
            f"ELSE ({drawn} // 7 % {spread})::BIGINT - {spread // 4} + {shift} END)"
        )
        return value.format(number)

    def _name(self):
        return f"v{next(self._numbers)}"

    def _select(self, values, rest):
        """`values` are pairs of SQL and a kind."""
        named = {self._name(): pair for pair in values}
        select = ", ".join(f"{sql} AS {name}" for name, (sql, _) in named.items())
        return Relation(
            f"SELECT {select} {rest}", {name: kind for name, (_, kind) in named.items()}
        )

    def _some(self, columns, most=4):
        """Always with a whole number among them, so that there is something to join on."""
        pairs = list(columns.items())
        chosen = self.random.sample(pairs, self.random.randint(1, min(most, len(pairs))))
        whole = [pair for pair in pairs if pair[1] == "int"]
        return list(dict.fromkeys([self.random.choice(whole), *chosen]))

    def _relation(self, depth):
        if depth == 0:
            name = self.random.choice(sorted(self.tables))
            columns = [("c0", "int"), *self._some(self.tables[name], 5)]
            return self._select(dict.fromkeys(columns), f"FROM {name}")
        make = self.random.choice(
            [
                *[self._join, self._aggregate, self._subquery] * 3,
                *[self._filter, self._project, self._window, self._set_operation] * 2,
                *[
                    self._distinct,
                    self._top,
                    self._cte,
                    self._as_of,
                    self._lateral,
                    self._recursive,
                ],
            ]
        )
        return make(self._relation(depth - 1), lambda: self._relation(self.random.randrange(depth)))

    def _order(self, names):
        names = self.random.sample(names, len(names))
        directions = ["", " DESC", " NULLS FIRST", " DESC NULLS FIRST"]
        return ", ".join(name + self.random.choice(directions) for name in names)

    def _predicate(self, relation):
        pick = self.random.choice
        name, number = pick(relation.exact), self.random.randint(-5, 40)
        kind = relation.columns[name]
        if kind not in _ORDERED:
            return f"{name} IS {pick(['', 'NOT '])}NULL"
        type_name, value = pick(TYPES[kind])
        low, high = (f"({value.format(n)})::{type_name.split(' COLL')[0]}" for n in (number, 50))
        return pick(
            [
                f"{name} {pick(['=', '<>', '<', '>=', '>', 'IS DISTINCT FROM'])} {low}",
                f"{name} BETWEEN {low} AND {high}",
                f"{name} {pick(['', 'NOT '])}IN ({low}, {high})",
                f"({name} < {low} OR {pick(relation.exact)} IS NULL)",
            ]
        )

    def _pair(self, left, right):
        kinds = [k for k in left.columns.values() if k != _ROUGH and right.of(k)]
        kind = self.random.choice([*kinds, "int", "int"])
        others = right.of(*_NUMERIC) if kind in _NUMERIC else right.of(kind)
        return self.random.choice(left.of(kind)), self.random.choice(others)

    def _condition(self, left, right):
        one, other = self._pair(left, right)
        condition = f"{one} {self.random.choice(['=', '=', '=', 'IS NOT DISTINCT FROM'])} {other}"
        if self.random.random() < 0.3:
            one, other = self._pair(left, right)
            condition += f" AND {one} {self.random.choice(['=', '<', '<>'])} {other}"
        return condition

    def _filter(self, source, _):
        where = self._predicate(source)
        return self._select(source.columns.items(), f"FROM ({source.sql}) WHERE {where}")

    def _project(self, source, _):
        pick = self.random.choice
        whole = pick(source.of("int"))
        computed = [
            (f"{whole} % 7", "int"),
            (f"{whole}::BIGINT", "int"),
            (f"coalesce({whole}, 0)", "int"),
            (f"{whole}::VARCHAR", "text"),
            (f"CASE WHEN {self._predicate(source)} THEN {whole} END", "int"),
            (f"unnest([{whole}, 1])", "int"),
            (f"list_transform([1, 2], lambda x: (x + {whole} % 3)::INTEGER)", "list"),
            ("3", "int"),
        ]
        return self._select([*self._some(source.columns), pick(computed)], f"FROM ({source.sql})")

    def _join(self, left, another):
        right = another()
        if self.random.random() < 0.5:
            left, right = right, left
        kind = self.random.choice(["", "", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
        columns = left.columns | ({} if kind in ("SEMI", "ANTI") else right.columns)
        condition = self._condition(left, right)
        joined = f"FROM ({left.sql}) {kind} JOIN ({self._fewer(right)}) ON {condition}"
        return self._select(self._some(columns, 6), joined)

    def _fewer(self, relation):
        """Keeps joins of joins from growing without bound."""
        if "JOIN" not in relation.sql or len(relation.exact) < len(relation.columns):
            return relation.sql
        return f"FROM ({relation.sql}) ORDER BY {self._order(relation.exact)} LIMIT 100"

    def _as_of(self, left, another):
        source = another()
        key, moment = self.random.choice(source.of("int")), self.random.choice(source.of("int"))
        values = [(key, "int"), (f"{moment} + 0", "int"), ("count(*)", "int")]
        right = self._select(values, f"FROM ({source.sql}) GROUP BY ALL")
        key, moment, _ = right.columns
        pick = self.random.choice
        condition = f"{pick(left.of('int'))} {pick(['>=', '<'])} {moment}"
        condition += pick(["", f" AND {pick(left.of('int'))} = {key}"])
        if " AND " not in condition:
            right = Relation(f"FROM ({right.sql}) WHERE {key} = 1", right.columns)
        joined = f"FROM ({left.sql}) ASOF {pick(['', 'LEFT'])} JOIN ({right.sql}) ON {condition}"
        return self._select(self._some(left.columns | right.columns, 6), joined)

    def _lateral(self, left, another):
        right = another()
        inner = self._select(
            [(name, right.columns[name]) for name in right.exact],
            f"FROM ({right.sql}) WHERE {self._condition(left, right)} "
            f"ORDER BY {self._order(right.exact)} LIMIT 2",
        )
        kind = self.random.choice(["", "LEFT"])
        joined = f"FROM ({left.sql}) {kind} JOIN LATERAL ({inner.sql}) ON true"
        return self._select(self._some(left.columns | inner.columns, 6), joined)

    def _subquery(self, outer, another):
        pick, inner = self.random.choice, another()
        one, other = self._pair(outer, inner)
        correlated = f"FROM ({inner.sql}) WHERE {self._condition(outer, inner)}"
        source = pick([correlated, f"FROM ({inner.sql})"])
        whole = pick(inner.of("int"))
        test = pick(
            [
                f"{pick(['', 'NOT '])}EXISTS ({correlated})",
                f"{one} {pick(['', 'NOT '])}IN (SELECT {other} {source})",
                f"{pick(outer.of('int'))} {pick(['> ANY', '<= ALL'])} (SELECT {whole} {source})",
                f"{pick(outer.of('int'))} < (SELECT {pick(['max', 'count'])}({whole}) {source})",
            ]
        )
        values = self._some(outer.columns)
        if self.random.random() < 0.35:
            return self._select([*values, (test, "flag")], f"FROM ({outer.sql})")
        return self._select(values, f"FROM ({outer.sql}) WHERE {test}")

    def _call(self, source):
        pick = self.random.choice
        name, whole, number = pick(source.exact), pick(source.of("int")), pick(source.of(*_NUMERIC))
        kind = source.columns[name]
        sql, result = pick(
            [
                ("count(*)", "int"),
                (f"count({name})", "int"),
                (f"count(DISTINCT {name})", "int"),
                (f"sum({pick(['', 'DISTINCT '])}{whole})", "int"),
                (f"sum({number})", "number"),
                (f"{pick(['min', 'max'])}({name})", kind),
                (f"{pick(['avg', 'var_pop', 'stddev_samp', 'median'])}({number})", _ROUGH),
                (f"covar_pop({number}, {whole})", _ROUGH),
                (f"arg_max({whole}, {whole})", "int"),
                (f"bool_or({whole} > 3)", "flag"),
                (f"bit_xor({whole})", "int"),
                (f"quantile_disc({whole}, 0.3)", "int"),
                (f"md5(string_agg({whole}::VARCHAR, ',' ORDER BY {whole}))", "text"),
            ]
        )
        if not sql.startswith("md5") and self.random.random() < 0.15:
            sql += f" FILTER ({self._predicate(source)})"
        return sql, result

    def _aggregate(self, source, _):
        keys = self.random.sample(source.exact, min(self.random.randint(0, 2), len(source.exact)))
        calls = [self._call(source) for _ in range(self.random.randint(1, 3))]
        listed = ", ".join(keys)
        grouping = self.random.choice([*[listed] * 4, f"ROLLUP ({listed})", f"CUBE ({listed})"])
        if keys and grouping != listed:
            calls.append((f"grouping({listed})", "int"))
        values = [*((key, source.columns[key]) for key in keys), *calls, ("count(*)", "int")]
        clauses = f" GROUP BY {grouping}" if keys else ""
        having = " HAVING count(*) > 1" if self.random.random() < 0.15 else ""
        return self._select(values, f"FROM ({source.sql}){clauses}{having}")

    def _window(self, source, _):
        pick = self.random.choice
        exact = [(name, source.columns[name]) for name in source.exact]
        partition = pick(["", *(f"PARTITION BY {name}" for name in source.exact)])
        whole, order = pick(source.of("int")), f"ORDER BY {self._order(source.exact)}"
        call = pick(
            [
                f"row_number() OVER ({partition} {order})",
                f"rank() OVER ({partition} ORDER BY {whole})",
                f"sum({whole}) OVER ({partition} {order} ROWS 2 PRECEDING)",
                f"lag({whole}) OVER ({partition} {order})",
                f"count(*) OVER ({partition})",
            ]
        )
        if self.random.random() < 0.25:
            return self._select(exact, f"FROM ({source.sql}) QUALIFY {call} <= 2")
        return self._select([*exact, (call, "int")], f"FROM ({source.sql})")

    def _set_operation(self, left, another):
        right = another()
        pairs = [self._pair(left, right) for _ in range(self.random.randint(0, 2))]
        pairs = [pair for pair in pairs if left.columns[pair[0]] != "anycase"]
        pairs.append((self.random.choice(left.of("int")), self.random.choice(right.of("int"))))
        kinds = [max(left.columns[one], right.columns[other]) for one, other in pairs]
        first = self._select(zip((p[0] for p in pairs), kinds, strict=True), f"FROM ({left.sql})")
        second = f"SELECT {', '.join(other for _, other in pairs)} FROM ({right.sql})"
        kind = self.random.choice(["UNION", "UNION", "INTERSECT", "EXCEPT"])
        return Relation(
            f"{first.sql} {kind}{self.random.choice(['', ' ALL'])} {second}", first.columns
        )

    def _distinct(self, source, _):
        columns = self._some({name: source.columns[name] for name in source.exact})
        names = [name for name, _ in columns]
        on = self.random.choice(["", f"ON ({self.random.choice(names)})"])
        order = f" ORDER BY {self._order(names)}" if on else ""
        return Relation(
            f"SELECT DISTINCT {on} {', '.join(names)} FROM ({source.sql}){order}", dict(columns)
        )

    def _top(self, source, _):
        limit = self.random.choice(["LIMIT 1", "LIMIT 7 OFFSET 3", "OFFSET 20", "LIMIT 30%"])
        values = [(name, source.columns[name]) for name in source.exact]
        order = self._order(source.exact)
        return self._select(values, f"FROM ({source.sql}) ORDER BY {order} {limit}")

    def _cte(self, source, _):
        name = self._name()
        one, other = (self._select(source.columns.items(), f"FROM {name}") for _ in range(2))
        combine = self.random.choice([self._join, self._subquery, self._set_operation])
        body = combine(one, lambda: self.random.choice([other, self._aggregate(other, None)]))
        hint = self.random.choice(["", "MATERIALIZED"])
        return Relation(f"WITH {name} AS {hint} ({source.sql}) {body.sql}", body.columns)

    def _recursive(self, source, _):
        if "ASOF" in source.sql:  # DuckDB refuses it here, unless it can tell that it has no rows.
            return source
        name, column = self._name(), self._name()
        whole = self.random.choice(source.of("int"))
        return Relation(
            f"WITH RECURSIVE {name}({column}) AS (SELECT 1::HUGEINT UNION SELECT {column} + 1 "
            f"FROM {name} JOIN ({source.sql}) ON {whole} = {column} WHERE {column} < 5) "
            f"FROM {name}",
            {column: "int"},
        )
