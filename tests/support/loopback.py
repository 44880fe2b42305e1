"""A guard that keeps a process off the network: the vendors' clients fall back to their production hosts.

It is an audit hook, so it sees every use of the socket module, under any name, before the system does.
It cannot see native code, such as LiveKit's. Tests that run any are kept in by `isolated.py` as well.
"""

import os
import socket
import sys
from ipaddress import ip_address
from pathlib import Path

from support.isolated import ADDRESS, is_isolated

_HERE = Path(__file__).parent
# A Python that starts with this PYTHONPATH runs guarded/sitecustomize.py, which puts up a guard of its own.
GUARDED_PATH = os.pathsep.join([str(_HERE / "guarded"), str(_HERE.parent)])

_LOOKUPS = {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"}
_SENDS = {"socket.connect", "socket.sendto", "socket.sendmsg"}


class OffLoopback(RuntimeError):
    """Not an OSError, which a client would take for a passing failure and try again."""


def is_local(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return ip_address(host).is_loopback or (host == ADDRESS and is_isolated())
    except ValueError:
        return host == "localhost"


def host_of(event, arguments):
    """The host that an audit event is about to reach, if any."""
    if event in _LOOKUPS:
        return arguments[0]
    if event == "socket.getnameinfo":
        return arguments[0][0]
    if event in _SENDS and arguments[0].family in (socket.AF_INET, socket.AF_INET6) and arguments[1]:
        return arguments[1][0]
    return None


def unguarded_python(event, arguments):
    """The program that an audit event is about to start, if it could run a client and would have no guard."""
    if event != "subprocess.Popen":
        return None
    program, _, _, environment = arguments
    program = Path(os.fsdecode(program))
    is_python = program.name.startswith("python") or Path(sys.executable).with_name(program.name).exists()
    guarded = (os.environ if environment is None else environment).get("PYTHONPATH") == GUARDED_PATH
    return str(program) if is_python and not guarded else None


class Guard:
    """An audit hook cannot be removed, so a guard is switched off through `active`."""

    def __init__(self):
        self.active = True
        self.refused = []
        sys.addaudithook(self._audit)

    def _audit(self, event, arguments):
        if not self.active:
            return
        host = host_of(event, arguments)
        target = host if host is not None and not is_local(host) else unguarded_python(event, arguments)
        if target is not None:
            self.refused.append(target)
            raise OffLoopback(f"These tests stay on loopback: refused {event} for {target!r}.")
