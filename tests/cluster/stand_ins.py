"""Devices on loopback that behave as their makers' documentation says.

Shelly: shelly-api-docs.shelly.cloud, Gen2 "Authentication" and the Switch component.
Tasmota: its `Power` and `Status 8` commands over the web. Turing Pi: docs.turingpi.com, "BMC API".
PoE: RFC 3621's pethPsePortAdminEnable, in the messages of RFC 3416.
"""

import base64
import hashlib
import json
import re
import socketserver
import ssl
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from wattdb_common.authority import Authority

PASSWORD = "s3cret&pass word"


class Device:
    """`fault` is None, "silence", "error" or "nonsense"."""

    def __init__(self):
        self.outlets = {1: True, 2: True}
        self.fault = None
        self.on_switch = lambda on: None
        self._closed = threading.Event()

    def _serve(self, server):
        self._server = server
        server.daemon_threads = True
        server.block_on_close = False
        self.port = server.server_address[1]
        self.host = f"127.0.0.1:{self.port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def switch(self, outlet, on):
        was_on, self.outlets[outlet] = self.outlets[outlet], on
        if was_on != on:
            self.on_switch(on)
        return was_on

    def close(self):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()


class WebDevice(Device):
    def __init__(self, tls=None):
        super().__init__()
        self.watts = 7.5
        device = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if device.fault == "silence":
                    device._closed.wait()
                    return
                url = urlsplit(self.path)
                status, body, *headers = {
                    "error": (500, {"code": -114, "message": "Unavailable"}),
                    "nonsense": (200, None),
                }.get(device.fault) or device.answer(url.path, dict(parse_qsl(url.query)), self)
                data = b"<html>" if body is None else json.dumps(body).encode()
                self.send_response(status)
                for header in (*headers, ("Content-Length", len(data))):
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        self._serve(server)


class ShellyPlug(WebDevice):
    REALM, NONCE = "shellyplus2pm-a8032ab12345", "60dc59c6"

    def __init__(self):
        self.total_wh, self._counted_at = 1000.0, time.monotonic()
        super().__init__()

    def answer(self, path, query, request):
        if not self._is_authorised(request):
            digest = f'qop="auth", realm="{self.REALM}", nonce="{self.NONCE}", algorithm=SHA-256'
            return 401, {}, ("WWW-Authenticate", f"Digest {digest}")
        outlet = int(query["id"]) + 1
        if outlet not in self.outlets:
            return 500, {"code": -105, "message": f"Argument 'id', value {outlet - 1} not found!"}
        if path == "/rpc/Switch.Set":
            return 200, {"was_on": self.switch(outlet, json.loads(query["on"]))}
        assert path == "/rpc/Switch.GetStatus"
        now, watts = time.monotonic(), self.watts * self.outlets[outlet]
        self.total_wh += watts * (now - self._counted_at) / 3600
        self._counted_at = now
        energy = {"total": round(self.total_wh, 3), "by_minute": [0, 0, 0], "minute_ts": 0}
        return 200, {"output": self.outlets[outlet], "apower": watts, "aenergy": energy}

    def _is_authorised(self, request):
        def sha256(*parts):
            return hashlib.sha256(":".join(parts).encode()).hexdigest()

        said = dict(re.findall(r'(\w+)="?([^",]*)', request.headers.get("Authorization", "")))
        return said and said["response"] == sha256(
            sha256("admin", self.REALM, PASSWORD),
            *(self.NONCE, said["nc"], said["cnonce"], "auth"),
            sha256("GET", request.path),
        )


class TasmotaPlug(WebDevice):
    locked = False

    def answer(self, path, query, _request):
        assert path == "/cm"
        if (query.get("user"), query.get("password")) != ("admin", PASSWORD):
            return 401, {"WARNING": "Need user=<username>&password=<password>"}
        alone = len(self.outlets) == 1
        if query["cmnd"] == "Status 8":
            power = self.watts if alone else [self.watts * on for on in self.outlets.values()]
            return 200, {"StatusSNS": {"ENERGY": {"Total": 3.185, "Power": power}}}
        power = re.fullmatch(r"power(\d) ?(on|off)?", query["cmnd"].lower())
        if not power or (outlet := int(power[1])) not in self.outlets:
            return 200, {"Command": "Unknown"}
        if power[2] and not self.locked:
            self.switch(outlet, power[2] == "on")
        return 200, {
            "POWER" if alone else f"POWER{outlet}": "ON" if self.outlets[outlet] else "OFF"
        }


class TuringPiController(WebDevice):
    def __init__(self, directory):
        expires = datetime.now(UTC) + timedelta(days=1)
        pem = directory / "bmc.pem"
        pem.write_bytes(Authority(directory / "bmc-ca.pem").issue(["turingpi"], expires))
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(pem)
        super().__init__(tls)

    def answer(self, path, query, request):
        assert (path, query.pop("type")) == ("/api/bmc", "power")
        login = base64.b64encode(f"root:{PASSWORD}".encode()).decode()
        if request.headers.get("Authorization") != f"Basic {login}":
            return 401, {}
        result = [{f"node{slot}": str(int(on)) for slot, on in self.outlets.items()}]
        if query.pop("opt") == "set":
            for node, state in query.items():
                self.switch(int(node.removeprefix("node")), {"0": False, "1": True}[state])
            result = "ok"
        return 200, {"response": [{"result": result}]}


class PoeSwitch(Device):
    """It reads and writes BER by itself, so as to share no mistake with the driver's library."""

    ADMIN_ENABLE_OF_GROUP_1 = bytes([0x2B, 6, 1, 2, 1, 105, 1, 1, 1, 3, 1])
    SET, RESPONSE, INTEGER, NO_SUCH_INSTANCE = 0xA3, 0xA2, 0x02, 0x81
    GEN_ERR, NO_ACCESS, NO_CREATION = 5, 6, 11

    def __init__(self):
        super().__init__()

        def handle(request, sender, _server):
            if answer := self._answer(request[0]):
                request[1].sendto(answer, sender)

        self._serve(socketserver.UDPServer(("127.0.0.1", 0), handle))

    def _answer(self, packet):
        (_, version), (_, community), (verb, pdu) = _items(_items(packet)[0][1])
        if self.fault == "silence" or community.decode() not in (PASSWORD, "public"):
            return None
        (_, request_id), _, _, (_, bindings) = _items(pdu)
        (_, name), value = _items(_items(bindings)[0][1])
        known = name[:-1] == self.ADMIN_ENABLE_OF_GROUP_1 and name[-1] in self.outlets
        status = 0
        if self.fault == "error":
            status = self.GEN_ERR
        elif self.fault == "nonsense":
            value = (0x04, b"what?")
        elif verb != self.SET and known:
            value = (self.INTEGER, b"\1" if self.outlets[name[-1]] else b"\2")
        elif verb != self.SET:
            value = (self.NO_SUCH_INSTANCE, b"")
        elif community == b"public" or not known:
            status = self.NO_ACCESS if known else self.NO_CREATION
        else:
            self.switch(name[-1], {b"\1": True, b"\2": False}[value[1]])
        numbers = (_item(2, n) for n in (request_id, bytes([status]), bytes([bool(status)])))
        bindings = _item(0x30, _item(0x30, _item(6, name), _item(*value)))
        response = _item(self.RESPONSE, *numbers, bindings)
        return _item(0x30, _item(2, version), _item(4, community), response)


def _items(data):
    """Tags and contents, each under 128 bytes."""
    return [(data[0], data[2 : 2 + data[1]]), *_items(data[2 + data[1] :])] if data else []


def _item(tag, *contents):
    return bytes([tag, sum(map(len, contents))]) + b"".join(contents)
