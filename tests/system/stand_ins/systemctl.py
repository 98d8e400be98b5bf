#!/usr/bin/python3
"""Stands in for systemd on a test host: it runs WattDB's units, as their user and read-only."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

STATE = Path("/run/units")


def values(unit, key):
    lines = Path("/etc/systemd/system", unit).read_text().splitlines()
    return [line.partition("=")[2] for line in lines if line.startswith(f"{key}=")]


def pid_of(unit):
    record = STATE / f"{unit}.pid"
    pid = record.read_text() if record.exists() else None
    return int(pid) if pid and Path("/proc", pid).exists() else None


def script_of(unit):
    if unit.endswith(".path"):
        service = unit.replace(".path", ".service")
        commands = " && ".join(values(service, "ExecStartPre") + values(service, "ExecStart"))
        return f"while sleep 0.2; do test -e {values(unit, 'PathExists')[0]} && {commands}; done"
    [user], [runtime] = values(unit, "User"), values(unit, "RuntimeDirectory")
    writable = [*values(unit, "ReadWritePaths")[0].split(), f"/run/{runtime}"]
    return "\n".join(
        [
            f"install -d -o {user} -m 700 /run/{runtime}",
            *(f"mount --bind {path} {path}" for path in writable),
            *(f"mount -o remount,bind,ro /{top}" for top in ("etc", "opt", "run", "usr", "var")),
            f"exec setpriv --reuid {user} --regid {user} --init-groups --reset-env --no-new-privs "
            + values(unit, "ExecStart")[0],
        ]
    )


def stop(unit):
    if pid := pid_of(unit):
        # It may have ended before the second signal.
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
            os.kill(pid, signal.SIGCONT)
    while pid_of(unit):
        time.sleep(0.05)


def start(unit):
    with (STATE / f"{unit}.log").open("a") as log:
        process = subprocess.Popen(
            ["unshare", "--mount", "sh", "-ec", script_of(unit)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
            start_new_session=True,
        )
    (STATE / f"{unit}.pid").write_text(str(process.pid))


STATE.mkdir(exist_ok=True)
verb, *units = (word for word in sys.argv[1:] if word != "--now")
if verb == "suspend":
    subprocess.run([sys.executable, "/opt/stand_ins/suspend.py", str(pid_of("wattdb.service"))])
elif verb not in ("daemon-reload", "enable", "disable", "restart", "is-enabled", "is-active"):
    sys.exit(f"the stand-in does not know {verb}")
for unit in units:
    enabled = STATE / f"{unit}.enabled"
    if verb == "enable":
        enabled.touch()
    elif verb == "disable":
        enabled.unlink()
        stop(unit)
    elif verb == "restart":
        stop(unit)
        start(unit)
    elif enabled.exists() if verb == "is-enabled" else pid_of(unit):
        print(verb.removeprefix("is-"))
    else:
        sys.exit(3)
