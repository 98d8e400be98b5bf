"""Stands in for suspend to RAM: `suspend.py PID` stops a process until eth0 hears Wake-on-LAN."""

import json
import os
import signal
import socket
import subprocess
import sys

pid = int(sys.argv[1])
[link] = json.loads(subprocess.check_output(["ip", "-json", "link", "show", "eth0"]))
magic = b"\xff" * 6 + bytes.fromhex(link["address"].replace(":", "")) * 16
with socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(0x0800)) as card:
    card.bind(("eth0", 0))
    os.kill(pid, signal.SIGSTOP)
    # A sleeping board answers no ARP, so only a broadcast can be counted on to reach it.
    while not ((frame := card.recv(2048)).startswith(b"\xff" * 6) and magic in frame):
        pass
os.kill(pid, signal.SIGCONT)
