"""The logs of the master and the nodes: one JSON object a line, or plain text on a terminal."""

import json
import logging
import os
import sys
from datetime import UTC, datetime

from wattdb_common.errors import InvalidError

FILE_VARIABLE = "WATTDB_LOG_FILE"
LEVEL_VARIABLE = "WATTDB_LOG_LEVEL"
FILE_BYTES_MAX = 10_000_000

_LEVELS = ("debug", "info", "warning", "error")
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class JsonFormatter(logging.Formatter):
    """Whatever a call passes as `extra`, such as `query_id`, becomes a field."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS},
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def start_logging() -> None:
    level = os.environ.get(LEVEL_VARIABLE, "info").lower()
    if level not in _LEVELS:
        raise InvalidError(f"{LEVEL_VARIABLE} is one of {', '.join(_LEVELS)}, not {level!r}")
    handler: logging.Handler
    if path := os.environ.get(FILE_VARIABLE):
        from logging.handlers import RotatingFileHandler

        handler = RotatingFileHandler(path, maxBytes=FILE_BYTES_MAX, backupCount=1)
    else:
        handler = logging.StreamHandler()
    if path or not sys.stderr.isatty():
        handler.setFormatter(JsonFormatter())
    logging.basicConfig(
        level=level.upper(), handlers=[handler], format="%(asctime)s %(levelname)s %(message)s"
    )
