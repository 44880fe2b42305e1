"""The guard's decisions. Each event is only announced with `sys.audit`: nothing is resolved or dialled."""

import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest

from support.loopback import GUARDED_PATH, OffLoopback

IPV4, IPV6 = SimpleNamespace(family=socket.AF_INET), SimpleNamespace(family=socket.AF_INET6)


@pytest.mark.parametrize(
    ("event", "arguments", "target"),
    [
        ("socket.getaddrinfo", ("vendor.invalid", 443, 0, 0, 0), "vendor.invalid"),
        ("socket.getaddrinfo", (b"localhost.invalid", 443, 0, 0, 0), b"localhost.invalid"),
        ("socket.gethostbyname", ("127.0.0.1.invalid",), "127.0.0.1.invalid"),
        ("socket.gethostbyaddr", ("192.0.2.1",), "192.0.2.1"),
        ("socket.getnameinfo", (("192.0.2.1", 443),), "192.0.2.1"),
        ("socket.connect", (IPV4, ("192.0.2.1", 443)), "192.0.2.1"),
        ("socket.connect", (IPV6, ("2001:db8::1", 443, 0, 0)), "2001:db8::1"),
        ("socket.sendto", (IPV4, ("192.0.2.1", 53)), "192.0.2.1"),
        ("socket.sendmsg", (IPV4, ("192.0.2.1", 53)), "192.0.2.1"),
        ("subprocess.Popen", (sys.executable, [], None, {}), sys.executable),
        ("subprocess.Popen", ("pytest", [], None, {"PYTHONPATH": "elsewhere"}), "pytest"),
    ],
)
def test_a_way_out_is_refused_and_remembered(guard, event, arguments, target):
    with pytest.raises(OffLoopback):
        sys.audit(event, *arguments)
    assert guard.refused.pop() == target


@pytest.mark.parametrize(
    ("event", "arguments"),
    [
        ("socket.getaddrinfo", ("localhost", 80, 0, 0, 0)),
        ("socket.getaddrinfo", (b"127.0.0.1", 80, 0, 0, 0)),
        ("socket.connect", (IPV4, ("127.0.0.1", 80))),
        ("socket.connect", (IPV6, ("::1", 80, 0, 0))),
        ("socket.sendmsg", (IPV4, None)),
        ("subprocess.Popen", (sys.executable, [], None, None)),
        ("subprocess.Popen", (sys.executable, [], None, {"PYTHONPATH": GUARDED_PATH})),
    ],
)
def test_loopback_and_guarded_children_pass(guard, event, arguments):
    sys.audit(event, *arguments)
    assert guard.refused == []


def test_a_child_has_a_guard_of_its_own():
    announce = "import sys; sys.audit('socket.getaddrinfo', 'vendor.invalid', 443, 0, 0, 0)"
    child = subprocess.run([sys.executable, "-c", announce], capture_output=True, text=True)
    assert child.returncode == 1
    assert "OffLoopback" in child.stderr
