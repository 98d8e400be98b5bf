"""Taking a statement's text apart, since DuckDB gives a syntax tree only for SELECT.

DuckDB's parser has accepted the statement by now, so this only has to find its clauses.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise

from wattdb_common.errors import UnsupportedError
from wattdb_master.catalog.definitions import fold
from wattdb_master.planner.tokens import tokens_of

_OPENING = frozenset({"(", "[", "{", "case"})
_CLOSING = frozenset({")", "]", "}", "end"})
QUERY_WORDS = frozenset(
    {"select", "from", "values", "table", "pivot", "unpivot", "describe", "show", "summarize"}
)
_ALSO_ALIASES = frozenset({"case", "end", "on", "returning", "then", "using", "when", "where"})


@dataclass(frozen=True)
class _Tokens:
    sql: str
    starts: list[int]
    texts: list[str]
    words: list[str]
    """Folded, and empty where even a reserved word is only a name: `t.end`, `AS from`."""


class Phrase:
    """A run of tokens, which is used up from the front."""

    def __init__(self, tokens: _Tokens, start: int, end: int) -> None:
        self._tokens, self._start, self._end = tokens, start, end

    @staticmethod
    def of(sql: str) -> Phrase:
        found = [token for token in tokens_of(sql) if token.text != ";"]
        starts, texts = [token.start for token in found], [token.text for token in found]
        words = [
            "" if before == "." or (before == "as" and word in _ALSO_ALIASES) else word
            for before, word in pairwise(["", *map(str.lower, texts)])
        ]
        return Phrase(_Tokens(sql, starts, texts, words), 0, len(texts))

    def __bool__(self) -> bool:
        return self._start < self._end

    def __str__(self) -> str:
        if not self:
            return ""
        tokens, last = self._tokens, self._end - 1
        return tokens.sql[tokens.starts[self._start] : tokens.starts[last]] + tokens.texts[last]

    def copy(self) -> Phrase:
        return Phrase(self._tokens, self._start, self._end)

    @property
    def words(self) -> list[str]:
        return self._tokens.words[self._start : self._end]

    @property
    def texts(self) -> list[str]:
        return self._tokens.texts[self._start : self._end]

    @property
    def has_parameters(self) -> bool:
        return not {"?", "$"}.isdisjoint(self.texts)

    @property
    def has_subquery(self) -> bool:
        """Perhaps wrongly true, as for `extract(year FROM day)`."""
        return not QUERY_WORDS.isdisjoint(self.words)

    def starts_with(self, *choices: str) -> bool:
        """Each choice is some words in lower case, with spaces between."""
        return self._matches(self._start, [choice.split() for choice in choices])

    def accept(self, *choices: str) -> str:
        """Take the first of the choices that it starts with, if any."""
        found = next((choice for choice in choices if self.starts_with(choice)), "")
        self._start += len(found.split())
        return found

    def accept_last(self, *choices: str) -> str:
        """Take the first of the choices that it ends with, if any."""
        for choice in choices:
            if self.words[-len(words := choice.split()) :] == words:
                self._end -= len(words)
                return choice
        return ""

    def expect(self, *choices: str) -> str:
        if found := self.accept(*choices):
            return found
        raise self.unexpected()

    def expect_end(self) -> None:
        if self:
            raise self.unexpected()

    def unexpected(self) -> UnsupportedError:
        place = f"at {str(self)[:40]!r}" if self else "as it ends"
        return UnsupportedError(f"this form of the statement is not supported, {place}")

    def until(self, *choices: str) -> Phrase:
        """Take what stands before the first of the choices outside brackets, or all."""
        wanted, words = [choice.split() for choice in choices], self._tokens.words
        firsts = {choice[0] for choice in wanted}
        for at in self._outermost():
            is_comparison = words[at] == "from" and words[at - 1] == "distinct"
            if words[at] in firsts and not is_comparison and self._matches(at, wanted):
                return self._take(at)
        return self._take(self._end)

    def clause(self, keyword: str, *following: str) -> Phrase:
        """Take the keyword and return what it introduces, which is nothing if it is not next."""
        return self.until(*following) if self.accept(keyword) else self._take(self._start)

    def bracketed(self) -> Phrase:
        """Take a pair of round brackets, and return what is between them."""
        if not self.starts_with("("):
            raise self.unexpected()
        outermost = self._outermost()
        next(outermost)
        whole = self._take(next(outermost, self._end))
        return Phrase(self._tokens, whole._start + 1, whole._end - 1)

    def unbracketed(self) -> Phrase | None:
        """What is inside, if one pair of round brackets holds it all."""
        rest = self.copy()
        if not rest.starts_with("("):
            return None
        inside = rest.bracketed()
        return None if rest else inside

    def split(self) -> list[Phrase]:
        """The items between its commas."""
        rest, items = self.copy(), []
        while rest:
            items.append(rest.until(","))
            rest.accept(",")
        return items

    def name(self) -> str:
        if not self:
            raise self.unexpected()
        return unquoted(str(self._take(self._start + 1)))

    def names(self) -> list[str]:
        return [item.name() for item in self.bracketed().split()]

    def path(self) -> list[str]:
        path = [self.name()]
        while self.accept("."):
            path.append(self.name())
        return path

    def calls(self, functions: Collection[str]) -> str | None:
        """The first of these functions that it calls."""
        called = (fold(unquoted(name)) for name, after in pairwise(self.texts) if after == "(")
        return next((name for name in called if name in functions), None)

    def _take(self, end: int) -> Phrase:
        taken, self._start = Phrase(self._tokens, self._start, end), end
        return taken

    def _matches(self, at: int, choices: list[list[str]]) -> bool:
        words = self._tokens.words
        return any(words[at : min(at + len(each), self._end)] == each for each in choices)

    def _outermost(self) -> Iterator[int]:
        depth, words = 0, self._tokens.words
        for at in range(self._start, self._end):
            if depth == 0:
                yield at
            depth += (words[at] in _OPENING) - (words[at] in _CLOSING)


def unquoted(text: str) -> str:
    quote = text[0]
    return text[1:-1].replace(quote * 2, quote) if quote in "\"'" else text
