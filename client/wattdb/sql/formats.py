"""The forms in which a result can be written."""

from enum import StrEnum


class OutputFormat(StrEnum):
    TABLE = "table"
    CSV = "csv"
    SPREADSHEET = "spreadsheet"
    """CSV that is safe to open in one: no text can be taken for a formula."""
    JSON = "json"
    JSON_LINES = "jsonl"
    PARQUET = "parquet"
