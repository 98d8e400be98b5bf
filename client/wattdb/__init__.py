"""WattDB: a distributed SQL database whose power draw follows its load."""

from wattdb.connection import connect

__all__ = ["connect"]
