"""Files as people save them load like clean ones, or are refused with the line and the cause."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from datetime import UTC, date, datetime, time
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

from wattdb.loading import Observer, ReadOptions, load_files
from wattdb.loading.options import DateOrder, DecimalMark, Totals
from wattdb_common.errors import WattError

CLEAN = """\
id,city,zip,day,fare,paid
1,Zürich,00123,2024-01-15,1234.5,true
2,"Oslo, NO",50667,2024-02-03,-7.25,false
"""
ROWS = [
    (1, "Zürich", "00123", date(2024, 1, 15), 1234.5, True),
    (2, "Oslo, NO", "50667", date(2024, 2, 3), -7.25, False),
]
JSON_ROWS = [
    '{"id":1,"city":"Zürich","zip":"00123","day":"2024-01-15","fare":1234.5,"paid":true}',
    '{"id":2,"city":"Oslo, NO","zip":"50667","day":"2024-02-03","fare":-7.25,"paid":false}',
]
TABLE = "CREATE TABLE t (id INT, city TEXT, zip TEXT, day DATE, fare DECIMAL(8, 2), paid BOOL)"


def swapped(text, *pairs):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def days(first, second):
    return swapped(CLEAN, "2024-01-15", first, "2024-02-03", second)


def zipped(text):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("inner.csv", text)
    return data.getvalue()


SEMICOLONS = swapped(CLEAN, ",", ";", '"Oslo; NO"', "Oslo, NO")
SAME = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "utf-16 tabs": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1),
    "decimal commas": swapped(SEMICOLONS, "1234.5", "1.234,5", "7.25", "7,25"),
    "accountants": swapped(CLEAN, "1234.5", '"1,234.5"', "-7.25", "(7.25)"),
    "day first": days("15/01/2024", "03/02/2024"),
    "month first": days("1/15/2024", "2/3/2024"),
    "mixed dates": days("15.01.2024", "3 Feb 2024"),
    "empty rows": swapped(CLEAN, "\n2", "\n\n,,,,,\n  \n2") + "\n\n",
    "title": "Rides,,,,,\n,,,,,\n" + CLEAN,
    "export details": "Exported:,2024-03-01\nBy:,billing\n\n" + CLEAN,
    "comments": "# a, b, c, d\n# e\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "header case": swapped(CLEAN, "id,city", "ID ,City"),
    "spaced": swapped(CLEAN, ",", ", ", "Oslo,  NO", "Oslo, NO"),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(CLEAN),
    "json": "\ufeff[\n" + ",\n".join(JSON_ROWS) + "\n]",
    "json lines": gzip.compress("\n".join(JSON_ROWS).replace("2024-01-15", "15.01.2024").encode()),
}


class Loader(Observer):
    def __init__(self, connection, directory):
        self.connection, self.directory, self.notices = connection, directory, []

    def notice(self, message):
        self.notices.append(message.replace(f"{self.directory}/", ""))

    def __call__(self, *contents, **options):
        paths = [self.directory / f"file[{number}]" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        count = load_files(
            self.connection, "t", paths, options=ReadOptions(**options), observer=self
        )
        rows = self.run("FROM t ORDER BY ALL")
        assert count == len(rows)
        return rows

    def run(self, sql):
        with self.connection.cursor() as cursor:
            return cursor.execute(sql).fetchall()

    def types(self):
        return [row[1] for row in self.run("DESCRIBE t")]


@pytest.fixture
def load(connection, tmp_path):
    return Loader(connection, tmp_path)


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_every_way_of_saving_gives_the_same_table(load, content):
    assert load(content) == ROWS
    assert load.types() == ["BIGINT", "VARCHAR", "VARCHAR", "DATE", "DOUBLE", "BOOLEAN"]


def test_every_way_of_saving_appends_to_a_table_at_once(load):
    load.run(TABLE)
    headless = CLEAN.partition("\n")[2].replace(",true", ",true,").replace(",false", ",false,")
    files = [*SAME.values(), headless]
    files.remove(SAME["month first"])
    assert load(*files) == [row for row in ROWS for _ in files]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN + "\n3,Bern\n", "line 5: the row has 2 fields, but the header has 6"),
        ('a,b\n"x\ny",1\n2,3,4\n5,6\n', "line 4: the row has 3 fields"),
        ("a,b\n1,2,3\n4,5,6\n7,8,9\n", "line 2: the row has 3 fields"),
        ('a,b\n1,2\n3,"open\n4,5\n', "line 3: a quote is never closed"),
        (CLEAN.encode("latin-1"), "line 2: the text is not utf-8; name the file's encoding"),
        (days("01/02/2024", "03/02/2024"), "line 2: '01/02/2024' in column day is ambiguous"),
        ("a;b\nx;1.234\ny;5\n", "line 2: '1.234' in column b is ambiguous"),
        ('a,b\nx,"1,234"\n', "--decimal point or --decimal comma"),
        ("a,A\n1,2\n", "two columns named a"),
        ('{"a":1}\n\n{"a":}\n', "line 3, column 6: this is not JSON"),
        (" \n", "is empty"),
        (gzip.compress(CLEAN.encode() * 50_000)[:-900], "cannot read"),
        (b"PAR1 and no more", "cannot read"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_named_and_nothing_is_created(load, content, cause):
    with pytest.raises(WattError, match=r"file\[1\]") as raised:
        load("z\nfine\n", content)
    assert cause in str(raised.value)
    assert "\n" not in str(raised.value)
    assert load.run("SHOW TABLES") == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (swapped(CLEAN, "\n2,", "\n2.5,"), "line 3: '2.5' in column id does not fit INTEGER"),
        (swapped(CLEAN, "\n2,", "\n3000000000,"), "'3000000000' in column id does not fit INTEGER"),
        (days("2024-01-15", "2024-02-30"), "line 3: '2024-02-30' in column day does not fit DATE"),
        (days("2024-01-15 10:30:00", "2024-02-03"), "line 2: '2024-01-15 10:30:00' in column day"),
        ('{"id":1}\n{"id":1.5}', "record 2: '1.5' in column id does not fit INTEGER"),
        (swapped(CLEAN, "paid", "payed"), "has a column 'payed', which t does not"),
    ],
    ids=["fraction", "overflow", "no such day", "time", "json", "unknown column"],
)
def test_a_value_that_the_table_would_change_is_refused(load, content, cause):
    load.run(TABLE)
    with pytest.raises(WattError, match=re.escape(cause)):
        load(CLEAN, content)
    assert load.run("FROM t") == []


def test_a_refusal_by_the_master_undoes_earlier_files(load):
    load.run("CREATE TABLE t (a INT NOT NULL, b INT)")
    with pytest.raises(WattError, match="NOT NULL"):
        load("a\n1\n", "a,b\n,2\n")
    assert load.run("FROM t") == []


def test_a_type_fits_the_last_row_as_well_as_the_first(load):
    lines = [f"{n},{n},{n},01/02/2024,,{n}" for n in range(5000)]
    rows = load("\n".join(["n,real,code,day,late,word", *lines, "5000,0.5,007,13/02/2024,8,many"]))
    assert rows[0] == (0, 0.0, "0", date(2024, 2, 1), None, "0")
    assert rows[-1] == (5000, 0.5, "007", date(2024, 2, 13), 8, "many")
    assert load.notices == [
        "file[0], line 5002: 'many' in column word does not fit BIGINT, "
        "so the column is loaded as text"
    ]


def test_what_only_looks_like_a_number_or_a_date_stays_as_it_is(load):
    texts = (
        "+4722334455",
        "89014103211118510720",
        "1_000",
        "0x1F",
        "1.2.10",
        "12E345",
        "NA",
        " a ",
    )
    assert load("a,b,c,d,e,f,g,h\n" + ",".join(texts)) == [texts]


def test_times_and_zones(load):
    rows = load(
        "a,b,c,d\n2024-01-15T08:30:00.5,1/15/2024 8:30 PM,2024-01-15 08:30:00+02:00,08:30:00\n"
    )
    assert rows == [
        (
            datetime(2024, 1, 15, 8, 30, 0, 500_000),
            datetime(2024, 1, 15, 20, 30),
            datetime(2024, 1, 15, 6, 30, tzinfo=UTC),
            time(8, 30),
        )
    ]


def test_other_columns_settle_an_ambiguous_one(load):
    rows = load("a;b;c;d\n1.234;0,5;01/02/2024;01/13/2024\n")
    assert rows == [(1234, 0.5, date(2024, 1, 2), date(2024, 1, 13))]


def test_options_settle_the_rest(load):
    rows = load(
        "junk\n1,234|01/02/2024|20240305|-|1.50|é\n".replace("1.50", "1,50").encode("cp1252"),
        skip=1,
        header=False,
        encoding="windows-1252",
        decimal=DecimalMark.COMMA,
        date_order=DateOrder.DAY_FIRST,
        date_format="%Y%m%d",
        nulls=["-"],
        types={"column3": "int", "column4": "decimal(4,2)"},
    )
    assert rows == [(1.234, date(2024, 2, 1), date(2024, 3, 5), None, Decimal("1.50"), "é")]


def test_whatever_is_passed_over_or_interpreted_is_told(load):
    assert load("Sales\n\nname,sum\na,n/a\nTotal,2\nb,2\n") == [("Total", 2), ("a", None), ("b", 2)]
    assert load.notices == [
        "file[0]: passed over 2 rows above the table; --skip overrides this",
        "file[0], line 5: this looks like a totals row, but is read as data",
        "file[0], line 4: 'n/a' in column sum is read as NULL",
    ]


def test_a_closing_total_is_neither_loaded_nor_dropped_unasked(load):
    text = "id,sum\n1,3\n,4\nTOTAL: ,7\n\n"
    with pytest.raises(WattError, match="line 4: the last row looks like a total"):
        load(text)
    assert set(load(text, totals=Totals.SKIP)) == {(1, 3), (None, 4)}


def test_a_row_named_total_can_be_data(load):
    assert load("name,n\nShell,3\nTotal,4\n", totals=Totals.KEEP) == [("Shell", 3), ("Total", 4)]
    assert load.notices == []


@pytest.mark.parametrize("above", ["Sales, March\n\n", "Exported:,today\n\n", "Sales\n"])
def test_a_title_as_wide_as_a_narrow_table(load, above):
    assert load(above + "name,count\nx,1\n") == [("x", 1)]


def test_an_empty_row_of_a_single_column_is_told(load):
    assert load("a\n1\n\n2\n") == [(1,), (2,)]
    assert load.notices == ["file[0]: passed over 1 row with no value"]


def test_files_with_different_columns_and_types_make_one_table(load):
    rows = load("a,b\n1,1\n", "B,a,c\nx,2.5,2024-01-01\n", "a,b\n")
    assert rows == [(1.0, "1", None), (2.5, "x", date(2024, 1, 1))]


def test_json_keeps_nesting_and_strings_and_long_numbers(load):
    rows = load('{"a":"12","b":{"c":[1,2]},"d":123456789012345678901234,"e":null,"f":1e300}')
    assert rows == [("12", {"c": [1, 2]}, "123456789012345678901234", None, 1e300)]


@pytest.mark.parametrize(
    ("last", "row"), [('{"id":0.5}', (0.5,)), ('{"id":0,"late":[1]}', (0, [1]))]
)
def test_the_last_json_record_counts_as_much_as_the_first(load, last, row):
    path = load.directory / "long.jsonl"
    path.write_text('{"id":1000000000}\n' * 80_000 + last)
    assert load_files(load.connection, "t", [path]) == 80_001
    assert load.run("FROM t WHERE id < 1") == [row]


def test_parquet_keeps_every_type(load, tmp_path):
    query = """SELECT range::SMALLINT AS a, uuid '4ac7a9e9-607c-4c8a-84f3-843f0191e3fd' AS b,
        1.5::DECIMAL(30, 4) AS c, [{'x': range % 2 = 0}] AS d, MAP {'k': 1} AS e, '{}'::JSON AS f,
        INTERVAL 3 MONTH AS g, '\\x00'::BLOB AS h, TIMESTAMP_NS '2024-01-01 00:00:00.123456789' AS i
    FROM range(3000)"""
    path = tmp_path / "all.parquet"
    duckdb.sql(query).write_parquet(str(path))
    assert load_files(load.connection, "t", [tmp_path], shard_by="a", sort_by="a") == 3000
    assert load.types() == [str(type_) for type_ in duckdb.sql(query).types]
    as_text = "SELECT COLUMNS(*)::VARCHAR FROM {} ORDER BY ALL"
    assert load.run(as_text.format("t")) == duckdb.sql(as_text.format(f"({query})")).fetchall()


def test_the_command_takes_patterns_and_standard_input(command, schema, cursor, tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN)
    (tmp_path / "b.csv").write_text("Rides\n" + CLEAN)
    status, out, err = command("load", f"{schema}.t", "*.csv", "-", stdin=SAME["gzip"])
    assert (status, out.partition(" in ")[0]) == (0, f"Loaded 6 rows into {schema}.t")
    assert err == "note: b.csv: passed over 1 row above the table; --skip overrides this\n"
    assert cursor.execute("SELECT DISTINCT * FROM t ORDER BY id").fetchall() == ROWS
    assert command("load", "t", "c.csv") == (1, "", "error: no such file: c.csv\n")
