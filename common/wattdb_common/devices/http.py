"""Plugs and board controllers that answer HTTP with JSON."""

import logging
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Literal

from wattdb_common.devices.base import Reading, understanding
from wattdb_common.errors import UnavailableError

_JOULES_PER_WH = 3600
_AT_THE_SOCKET = "all that is plugged into it, the power supply's losses included"


@dataclass(frozen=True, kw_only=True)
class _HttpDevice:
    kind: str
    host: str = field(metadata={"pattern": r"^(https?://)?[A-Za-z0-9_.:\[\]-]+/?$"})
    password: str = field(default="", repr=False)
    timeout_s: float = field(default=3, metadata={"gt": 0})

    _scheme: ClassVar[str] = "http"

    def __str__(self) -> str:
        return f"the {self.kind} at {self.host}"

    def _prepare(self, session: Any) -> None:
        """Tell the session how to log in."""

    @cached_property
    def _session(self) -> Any:
        import requests

        # It would log whole URLs, and Tasmota's hold the password.
        logging.getLogger("urllib3").setLevel(logging.CRITICAL)
        session = requests.Session()
        session.trust_env = False
        # These small servers have few sockets, and drop those that are kept open.
        session.headers["Connection"] = "close"
        self._prepare(session)
        return session

    def _get(self, path: str, **query: object) -> Any:
        import requests

        root = self.host.rstrip("/") if "://" in self.host else f"{self._scheme}://{self.host}"
        try:
            answer = self._session.get(
                root + path, params=query, timeout=self.timeout_s, allow_redirects=False
            )
        except requests.Timeout:
            raise UnavailableError(f"{self} did not answer in {self.timeout_s:g} s") from None
        except requests.RequestException:
            raise UnavailableError(f"{self} cannot be reached") from None
        # Older Tasmota says so with status 200.
        if answer.status_code in (401, 403) or b"Need user=" in answer.content:
            raise UnavailableError(f"{self} refused the password")
        if answer.status_code != 200:
            raise UnavailableError(f"{self} answered with HTTP status {answer.status_code}")
        return answer.json()


@dataclass(frozen=True, kw_only=True)
class Shelly(_HttpDevice):
    """Second generation or later."""

    kind: Literal["shelly"] = "shelly"
    channel: int = field(default=0, metadata={"ge": 0})

    sees: ClassVar[str] = _AT_THE_SOCKET

    def _prepare(self, session: Any) -> None:
        from requests.auth import HTTPDigestAuth

        session.auth = HTTPDigestAuth("admin", self.password)

    def is_on(self) -> bool:
        with understanding(str(self)):
            return self._status()["output"] is True

    def turn(self, on: bool) -> None:
        with understanding(str(self)):
            self._get("/rpc/Switch.Set", id=self.channel, on=str(on).lower())["was_on"]

    def read(self) -> Reading:
        with understanding(str(self)):
            status = self._status()
            return Reading(
                float(status["apower"]), float(status["aenergy"]["total"]) * _JOULES_PER_WH
            )

    def _status(self) -> Any:
        return self._get("/rpc/Switch.GetStatus", id=self.channel)


@dataclass(frozen=True, kw_only=True)
class Tasmota(_HttpDevice):
    kind: Literal["tasmota"] = "tasmota"
    relay: int = field(default=1, metadata={"ge": 1})

    sees: ClassVar[str] = _AT_THE_SOCKET

    def is_on(self) -> bool:
        return self._power("")

    def turn(self, on: bool) -> None:
        if self._power(" On" if on else " Off") != on:
            raise UnavailableError(f"{self} did not switch: is PowerLock set?")

    def read(self) -> Reading:
        # Its count of energy moves in steps of 3600 J, too coarse to use.
        with understanding(str(self)):
            power = self._command("Status 8")["StatusSNS"]["ENERGY"]["Power"]
            return Reading(watts=float(power[self.relay - 1] if isinstance(power, list) else power))

    def _power(self, argument: str) -> bool:
        with understanding(str(self)):
            answer = self._command(f"Power{self.relay}{argument}")
            # A plug with one relay leaves its number out.
            state = answer.get(f"POWER{self.relay}") or answer["POWER"]
            return {"ON": True, "OFF": False}[state]

    def _command(self, command: str) -> Any:
        login = {"user": "admin", "password": self.password} if self.password else {}
        return self._get("/cm", **login, cmnd=command)


@dataclass(frozen=True, kw_only=True)
class TuringPi(_HttpDevice):
    """A slot of a Turing Pi 2, through its controller's firmware 2.0 or later."""

    kind: Literal["turing-pi"] = "turing-pi"
    slot: int = field(metadata={"ge": 1, "le": 4})
    user: str = "root"

    _scheme: ClassVar[str] = "https"

    def _prepare(self, session: Any) -> None:
        session.auth = (self.user, self.password)
        # The controller makes itself a new self-signed certificate with each firmware.
        session.verify = False
        warnings.filterwarnings("ignore", message="Unverified HTTPS request")

    def is_on(self) -> bool:
        with understanding(str(self)):
            return int(self._power("get")[0][f"node{self.slot}"]) == 1

    def turn(self, on: bool) -> None:
        with understanding(str(self)):
            if self._power("set", **{f"node{self.slot}": int(on)}) != "ok":
                raise UnavailableError(f"{self} did not switch slot {self.slot}")

    def _power(self, operation: str, **slots: int) -> Any:
        return self._get("/api/bmc", opt=operation, type="power", **slots)["response"][0]["result"]
