"""A port of a managed PoE switch, through SNMP v2c and the POWER-ETHERNET-MIB of RFC 3621."""

from dataclasses import dataclass, field
from typing import Literal

from wattdb_common.devices.base import understanding
from wattdb_common.errors import UnavailableError

_PORT_ADMIN_ENABLE = "1.3.6.1.2.1.105.1.1.1.3"
_TRUE, _FALSE = 1, 2
_TRIES = 3


@dataclass(frozen=True, kw_only=True)
class PoePort:
    kind: Literal["poe"] = "poe"
    host: str
    port: int = field(metadata={"ge": 1})
    community: str = field(repr=False)
    group: int = field(default=1, metadata={"ge": 1})
    """The unit of a stack, or the module."""
    snmp_port: int = field(default=161, metadata={"ge": 1, "le": 65535})
    timeout_s: float = field(default=3, metadata={"gt": 0})

    def __str__(self) -> str:
        return f"port {self.port} of the PoE switch at {self.host}"

    def is_on(self) -> bool:
        return self._ask(None) == _TRUE

    def turn(self, on: bool) -> None:
        self._ask(_TRUE if on else _FALSE)

    def _ask(self, new_value: int | None) -> int:
        import asyncio

        return asyncio.run(self._exchange(new_value))

    async def _exchange(self, new_value: int | None) -> int:
        from pysnmp.error import PySnmpError
        from pysnmp.hlapi.v1arch import asyncio as snmp
        from pysnmp.proto.rfc1905 import NoSuchInstance, NoSuchObject

        name = snmp.ObjectIdentifier(f"{_PORT_ADMIN_ENABLE}.{self.group}.{self.port}")
        command = snmp.get_cmd if new_value is None else snmp.set_cmd
        value = snmp.Null("") if new_value is None else snmp.Integer(new_value)
        try:
            target = await snmp.UdpTransportTarget.create(
                (self.host, self.snmp_port), timeout=self.timeout_s / _TRIES, retries=_TRIES - 1
            )
            with snmp.SnmpDispatcher() as dispatcher:
                silence, refusal, _, values = await command(
                    dispatcher,
                    snmp.CommunityData(self.community),
                    target,
                    (name, value),
                    lookupMib=False,
                )
        except PySnmpError, OSError:
            raise UnavailableError(f"{self} cannot be reached") from None
        if silence:
            raise UnavailableError(
                f"{self} did not answer: a wrong community gets no answer either"
            )
        if refusal:
            raise UnavailableError(f"{self} refused: {refusal.prettyPrint()}")
        with understanding(str(self)):
            if isinstance(values[0][1], NoSuchInstance | NoSuchObject):
                raise UnavailableError(f"{self} does not exist")
            return int(values[0][1])
