"""The shell's input line: history, completion, highlighting and statements of several lines."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import duckdb
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import is_searching
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import PygmentsLexer
from pygments.lexers.sql import SqlLexer

from wattdb.sql.script import split_statements
from wattdb_common.quoting import quote_name

_TYPED_NAME = re.compile(r"(?:(\w+)\.)?(\w*)$")
_BEFORE_TABLE = re.compile(r"\b(from|join|into|update|table|describe|summarize|\\?d)\s+$", re.I)


def is_complete(text: str) -> bool:
    """Whether Enter should run the text, rather than begin another line."""
    if text.lstrip().startswith("\\") or text.strip() in ("quit", "exit", "help"):
        return True
    statements = split_statements(text)
    return not statements or statements[-1].terminated


class NameCompleter(Completer):
    def __init__(self) -> None:
        keywords = duckdb.execute("SELECT keyword_name, keyword_category FROM duckdb_keywords()")
        self._keywords = {name: category == "reserved" for name, category in keywords.fetchall()}
        self._columns: dict[tuple[str, str], list[str]] = {}

    def learn(self, columns: Iterable[tuple[str, ...]]) -> None:
        self._columns = {}
        for schema, table, column in columns:
            self._columns.setdefault((schema, table), []).append(column)

    def get_completions(self, document: Document, _event: CompleteEvent) -> Iterator[Completion]:
        before = document.current_line_before_cursor
        found = _TYPED_NAME.search(before)
        assert found is not None
        owner, typed = (found[1] or "").lower(), found[2]
        wants_table = bool(_BEFORE_TABLE.search(before[: found.start()]))
        words = set(re.findall(r"\w+", document.text.lower()))

        tables = [table for schema, table in self._columns if owner in ("", schema.lower())]
        # The columns of the tables that the statement names or, until it does, of all.
        named = [key for key in self._columns if key[1].lower() in words] or list(self._columns)
        named = [key for key in named if key[1].lower() == owner] or named
        columns = [column for key in named for column in self._columns[key]]
        schemas = [] if owner else [schema for schema, _ in self._columns]
        names = tables + schemas if wants_table or (owner and tables) else columns + tables
        for name in dict.fromkeys(names):
            if name.lower().startswith(typed.lower()):
                is_plain = name.isidentifier() and not self._keywords.get(name.lower())
                yield Completion(name if is_plain else quote_name(name), -len(typed))
        if typed and not owner and not wants_table:
            for keyword in sorted(self._keywords, key=lambda word: not self._keywords[word]):
                if keyword.startswith(typed.lower()):
                    yield Completion(keyword if typed.islower() else keyword.upper(), -len(typed))


class Editor:
    def __init__(self) -> None:
        keys = KeyBindings()

        @keys.add("enter", filter=~is_searching)
        def _(event: KeyPressEvent) -> None:
            buffer = event.current_buffer
            if is_complete(buffer.text):
                buffer.validate_and_handle()
            else:
                buffer.newline(copy_margin=False)

        self._completer = NameCompleter()
        self._prompt: PromptSession[str] = PromptSession(
            history=_history(),
            lexer=PygmentsLexer(SqlLexer),
            completer=self._completer,
            complete_while_typing=False,
            key_bindings=keys,
            multiline=True,
            prompt_continuation=lambda width, _line, _wrapped: "... ".rjust(width),
        )

    def learn_names(self, columns: Iterable[tuple[str, ...]]) -> None:
        self._completer.learn(columns)

    def read(self, *, in_transaction: bool) -> str:
        return self._prompt.prompt("wattdb*> " if in_transaction else "wattdb> ")


def _history() -> History:
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    path = state / "wattdb" / "history"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)
    except OSError:
        return InMemoryHistory()
    return FileHistory(path)
