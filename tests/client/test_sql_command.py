"""`wattdb sql`, in a pipe and in a terminal."""

import json
import os
import pty
import re
import select
import signal
import subprocess
import sys
import uuid

import duckdb
import pytest
from prompt_toolkit.document import Document

from tests.client.test_driver import ENDLESS, is_running
from tests.cluster.processes import eventually
from wattdb.sql.editor import NameCompleter, is_complete
from wattdb.sql.script import split_statements

AWKWARD = """-- a comment; and a = sign
SELECT 1 AS n, 0.10 AS n, '=a,"b"' || chr(10) AS text, '' AS empty, NULL AS nothing,
    'inf'::DOUBLE AS far, [1, 2] AS list"""


def test_a_table_lines_up_and_shows_no_control_characters(command):
    query = "FROM (VALUES (1, '日本', 5), (200, 'a' || chr(27), NULL)) t(n, text, m) ORDER BY n"
    assert command("sql", query)[1].splitlines() == [
        "  n │ text │    m",
        "────┼──────┼─────",
        "  1 │ 日本 │    5",
        "200 │ a�   │ NULL",
    ]


def test_csv_and_json_keep_values_exactly(command):
    header = "n,n,text,empty,nothing,far,list\n"
    row = '1,0.10,"=a,""b""\n","",,inf,"[1, 2]"\n'
    assert command("sql", AWKWARD, "--format", "csv") == (0, header + row, "")
    safe = command("sql", AWKWARD, "--format", "spreadsheet")[1]
    assert safe == "\ufeff" + header + row.replace("=", "'=")
    (record,) = json.loads(command("sql", AWKWARD, "--format", "json")[1], parse_float=str)
    assert list(record.items()) == [
        *[("n", 1), ("n_1", "0.10"), ("text", '=a,"b"\n'), ("empty", "")],
        *[("nothing", None), ("far", "inf"), ("list", [1, 2])],
    ]


@pytest.mark.parametrize("name", ["out.parquet", "out.json", "out.csv.gz"])
def test_a_result_of_many_batches_is_written_to_a_file(command, tmp_path, name):
    query = "SELECT range AS n, 'row ' || range AS text FROM range(400000) ORDER BY n"
    assert command("sql", query, "--output", name) == (0, "", "")
    assert (
        duckdb.sql(f"FROM '{tmp_path / name}'").to_arrow_table()
        == duckdb.sql(query).to_arrow_table()
    )


def test_a_failure_in_mid_result_leaves_the_old_file(command, tmp_path):
    (tmp_path / "out.parquet").write_text("old")
    query = "SELECT if(range < 900000, range, error('late')) FROM range(900001)"
    status, _, err = command("sql", query, "-o", "out.parquet")
    assert status == 1
    assert re.fullmatch(r"error: [^\n]*late\n", err)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("out.parquet", "old")
    ]


def test_a_script_stops_at_its_first_error_and_names_the_line(command, schema, cursor):
    script = (
        f"\ufeffUSE {schema};\nCREATE TABLE t (a TEXT);\nINSERT INTO t VALUES ('é;');\n\nFROM u;"
    )
    status, out, err = command("sql", stdin=(script + "DROP TABLE t").encode())
    assert (status, out) == (1, "1 row changed\n")
    assert re.fullmatch(r"error: statement at line 5: [^\n]*\bu\b[^\n]*\n", err)
    assert command("sql", f"BEGIN; DELETE FROM {schema}.t")[0] == 1
    assert cursor.execute("FROM t").fetchall() == [("é;",)]


def test_ctrl_c_cancels(url, connection):
    marker = "m" + uuid.uuid4().hex
    arguments = [sys.executable, "-m", "wattdb", "sql", "--url", url, ENDLESS.format(marker)]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE) as client:
        try:
            eventually(lambda: is_running(connection, marker))
        finally:
            client.send_signal(signal.SIGINT)
        assert (client.stderr.read().strip(), client.wait()) == (b"", 130)
    eventually(lambda: not is_running(connection, marker))


def test_statements_end_at_semicolons_outside_quotes_and_comments():
    text = "SELECT 'é;', \";\"; -- ;\n/* ; */ SELECT $$;$$;;\nSELECT 3 -- end"
    found = [(statement.line, statement.sql) for statement in split_statements(text)]
    assert found == [(1, "SELECT 'é;', \";\""), (2, "SELECT $$;$$"), (3, "SELECT 3 -- end")]
    assert all(map(is_complete, ["SELECT 1; -- done", "\\d", "exit", ""]))
    assert not any(map(is_complete, ["SELECT 1", "SELECT 'a;", "SELECT 1; SELECT /* ;", "'a;"]))


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("FROM ri", "rides"),
        ("FROM rides WHERE ri", "rider"),
        ("SEL", "SELECT"),
        ("rides.o", '"order"'),
    ],
)
def test_completion(typed, first):
    completer = NameCompleter()
    completer.learn(
        [("main", "a", "right_of"), ("main", "rides", "rider"), ("main", "rides", "order")]
    )
    assert next(completer.get_completions(Document(typed), None)).text == first


class Terminal:
    def __init__(self, url, directory):
        self.descriptor, far_end = pty.openpty()
        settings = {"WATTDB_URL": url, "XDG_STATE_HOME": str(directory), "TERM": "xterm"}
        self.shell = subprocess.Popen(
            [sys.executable, "-m", "wattdb", "sql"],
            env=os.environ | settings | {"PAGER": "sed s/^/paged:/", "PROMPT_TOOLKIT_NO_CPR": "1"},
            stdin=far_end,
            stdout=far_end,
            stderr=far_end,
        )
        os.close(far_end)
        self.screen = b""

    def type(self, keys):
        self.expect("wattdb>")
        os.write(self.descriptor, keys.encode())

    def expect(self, pattern):
        while not (found := re.search(pattern.encode(), self.screen)):
            assert select.select([self.descriptor], [], [], 60)[0], self.screen
            self.screen += os.read(self.descriptor, 65536)
        self.screen = self.screen[found.end() :]


@pytest.fixture
def terminal(url, tmp_path):
    terminal = Terminal(url, tmp_path)
    yield terminal
    terminal.shell.kill()
    terminal.shell.wait()
    os.close(terminal.descriptor)


def test_a_session_in_the_shell(terminal, schema, cursor, tmp_path):
    cursor.execute("CREATE TABLE t AS SELECT 41 AS a")
    terminal.type(f"SELECT a + 1\rFROM {schema}.t;\r")
    terminal.expect(r"paged: *42")
    terminal.expect(r"1 row, [\d.]+ m?s.*, [\d.e-]+ J modelled, on storage-\d")
    terminal.type("FROM nowhere;\r")
    terminal.expect("error: .*nowhere")
    terminal.type(ENDLESS.format("n") + ";\r")
    terminal.expect("Ctrl-C cancels")
    terminal.shell.send_signal(signal.SIGINT)
    terminal.expect("Cancelled")
    terminal.type("\\q\r")
    assert terminal.shell.wait() == 0
    assert "FROM nowhere;" in (tmp_path / "wattdb" / "history").read_text()
