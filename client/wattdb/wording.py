"""Phrases that several commands print."""


def count_rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"
