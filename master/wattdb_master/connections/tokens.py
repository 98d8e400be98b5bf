"""The tokens that clients may show, and what each allows. Only their digests are stored."""

import hashlib
import re
import secrets
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Literal, get_args

from wattdb_common.config import MasterConfig
from wattdb_common.directories import read_record, write_record
from wattdb_common.errors import AlreadyExistsError, InvalidError, LimitError, NotFoundError
from wattdb_master.connections import limits

TokenRole = Literal["admin", "read-write", "read-only"]

OWNER = "owner"
"""The name of the admin token in the master's configuration."""

_FORMAT = 1
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,62}")


@dataclass(frozen=True, eq=False)
class Token:
    """Not equal to a later token of the same name."""

    name: str
    role: TokenRole
    created: str | None = None


class Tokens:
    """Thread-safe. Each change is on disk before it takes effect."""

    def __init__(self, config: MasterConfig) -> None:
        self.on_revoke: list[Callable[[Token], None]] = []
        self._path = config.data_dir / "tokens.json"
        self._lock = threading.Lock()
        self._owner = {_digest(config.client_token): Token(OWNER, "admin")}
        stored = read_record(self._path, _FORMAT) or {"tokens": {}}
        self._created = {digest: Token(**token) for digest, token in stored["tokens"].items()}

    def identify(self, secret: str) -> Token | None:
        # How long it takes to look up a digest says nothing of the secret.
        digest = _digest(secret)
        return self._owner.get(digest) or self._created.get(digest)

    def is_valid(self, token: Token) -> bool:
        return token in self.all()

    def all(self) -> list[Token]:
        return [*self._owner.values(), *self._created.values()]

    def create(self, name: str, role: TokenRole) -> str:
        """Returns the secret, which cannot be had again."""
        if role not in get_args(TokenRole):
            raise InvalidError(f"access is one of {', '.join(get_args(TokenRole))}, not {role!r}")
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise InvalidError("a token's name has up to 63 letters, digits and the signs _ . @ -")
        secret = secrets.token_hex(24)
        token = Token(name, role, datetime.now(UTC).isoformat(timespec="seconds"))
        with self._lock:
            if any(other.name == name for other in self.all()):
                raise AlreadyExistsError(f"there is already a token named {name}")
            if len(self._created) >= limits.TOKENS_MAX:
                raise LimitError(f"the limit of {limits.TOKENS_MAX} tokens is reached")
            self._save(self._created | {_digest(secret): token})
        return secret

    def revoke(self, name: str) -> None:
        if name == OWNER:
            raise InvalidError(
                f"to replace {OWNER}, delete the master's client_token_file and restart it"
            )
        with self._lock:
            revoked = next((token for token in self.all() if token.name == name), None)
            if revoked is None:
                raise NotFoundError(f"no token is named {name!r}")
            self._save({key: token for key, token in self._created.items() if token is not revoked})
        for listener in self.on_revoke:
            listener(revoked)

    def _save(self, created: dict[str, Token]) -> None:
        stored = {digest: asdict(token) for digest, token in created.items()}
        write_record(self._path, _FORMAT, {"tokens": stored})
        self._created = created


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
