"""The errors that users see. Each message is one line that names the cause."""


class WattError(Exception):
    """A failure whose message is fit to show as it is, without a traceback."""


class InvalidError(WattError):
    """The statement, file or option is wrong, and trying again will not help."""


class NotFoundError(WattError):
    """A table, column, node or file does not exist."""


class AlreadyExistsError(WattError):
    """A name is taken."""


class ForbiddenError(WattError):
    """The statement or function is not on the allowed list."""


class UnsupportedError(WattError):
    """Valid SQL that WattDB cannot honour, and so refuses."""


class ConstraintError(WattError):
    """A write would break a PRIMARY KEY, UNIQUE, NOT NULL or CHECK constraint."""


class ConflictError(WattError):
    """Another transaction changed the same row, key or table first. Safe to try again."""


class LimitError(WattError):
    """A stated limit was passed, or memory, swap or disk ran out."""


class CancelledError(WattError):
    """The statement was stopped on request."""


class TimedOutError(WattError):
    """The statement ran past `statement_timeout`."""


class UnavailableError(WattError):
    """A node, or the cluster, cannot be reached."""
