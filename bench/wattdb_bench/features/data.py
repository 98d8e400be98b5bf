"""The benchmark's tables: trips on hired bicycles, with some awkward shapes beside them."""

from dataclasses import dataclass
from pathlib import Path

import duckdb

from wattdb_common.quoting import quote_text

_WIDE_COLUMNS = 200
_STATIONS = 1000


@dataclass(frozen=True)
class Data:
    rows: int
    """Of `trips`. The other tables grow with it."""
    directory: Path

    def file(self, name: str) -> Path:
        return self.directory / name

    @property
    def tables(self) -> dict[str, Path]:
        return {name: self.file(f"{name}.parquet") for name in _queries(self.rows)}


def make_data(rows: int, seed: int, directory: Path) -> Data:
    data = Data(rows, directory)
    directory.mkdir()
    with duckdb.connect(config={"temp_directory": str(directory)}) as database:
        database.execute("SET enable_progress_bar = false")
        drawn = f"(hash(i || what || {seed}) % count::UBIGINT)::BIGINT"
        database.execute(f"CREATE MACRO draw(i, what, count) AS {drawn}")
        for name, query in _queries(rows).items():
            database.execute(f"COPY ({query}) TO {quote_text(str(data.tables[name]))}")
        for name in "trips.csv", "trips.csv.gz", "trips.jsonl":
            source = quote_text(str(data.tables["trips"]))
            database.execute(f"COPY (FROM {source}) TO {quote_text(str(data.file(name)))}")
    return data


def _queries(rows: int) -> dict[str, str]:
    riders = rows // 10
    wide = ", ".join(f"draw(i, 'wide', 1000003) * {n} % 1009 AS w{n}" for n in range(_WIDE_COLUMNS))
    return {
        # Half of all trips have the same `bike_id`.
        "trips": f"""
            SELECT i AS id, draw(i, 'rider', {riders * 11 // 10}) AS rider_id,
                draw(i, 'station', {_STATIONS})::INT AS station_id,
                draw(i, 'skew', 2) * draw(i, 'bike', {riders}) AS bike_id,
                TIMESTAMP '2024-01-01' + to_seconds(draw(i, 'start', 31622400)) AS started,
                draw(i, 'km', 4000) / 100 AS km,
                (draw(i, 'fare', 5000) / 100)::DECIMAL(8, 2) AS fare,
                ['single', 'day pass', 'member', 'staff'][draw(i, 'kind', 4) + 1] AS kind,
                CASE WHEN draw(i, 'noted', 4) > 0 THEN 'note ' || md5(i::VARCHAR)[:20] END AS note
            FROM range({rows}) r(i)""",
        "riders": f"""
            SELECT i AS id, 'rider ' || md5(i::VARCHAR)[:12] AS name,
                draw(i, 'age', 60) + 16 AS age,
                TIMESTAMP '2024-01-01' + to_seconds(i * 31622400 // {riders}) AS joined
            FROM range({riders}) r(i)""",
        "stations": f"""
            SELECT i::INT AS id, 'district ' || draw(i, 'district', 30) AS district
            FROM range({_STATIONS}) r(i)""",
        "wide": f"SELECT i AS id, {wide} FROM range({rows // 20}) r(i)",
        "texts": f"""
            SELECT i AS id,
                list_transform(range(120), lambda n: md5(i || '.' || n))::VARCHAR AS body
            FROM range({rows // 100}) r(i)""",
        "nested": f"""
            SELECT i AS id,
                list_transform(range(draw(i, 'stops', 9)), lambda n: (i + n) % 500) AS stops,
                {{'x': draw(i, 'x', 100), 'tags': ['a' || i % 7, 'b']}} AS place,
                MAP {{'gear': i % 8}} AS facts,
                json_object('level', i % 101, 'by', 'app ' || i % 3) AS battery
            FROM range({rows // 4}) r(i)""",
    }
