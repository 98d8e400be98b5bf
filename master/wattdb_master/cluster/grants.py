"""The answers that a query or hold can get."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from wattdb_common.errors import UnavailableError


@dataclass(frozen=True)
class Grant:
    """These nodes stay awake until it is released."""

    storage: tuple[str, ...]
    processing: tuple[str, ...]
    _release: Callable[[float | None], None] = field(repr=False)

    def release(self, cpu_s: float | None = None) -> None:
        """Give `cpu_s`, over all nodes, if the query ran to its end. Only the first call counts."""
        self._release(cpu_s)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


class RefusedError(UnavailableError):
    def __init__(self, reason: str, holders: frozenset[str] | None = None) -> None:
        super().__init__(reason)
        self.holders = holders
        """The set among the job's needs that no node could serve, if that is the cause."""
