"""Runs a command in a network namespace of its own, so that nothing can leave: `python isolated.py COMMAND`.

The vendors' clients call production when left alone, and LiveKit's is native code, which no guard in
Python can see. It needs Linux, `unshare` and `ip`, and either root or user namespaces.
"""

import os
import socket
import sys

ADDRESS = "10.99.0.1"
INTERFACES = {"lo", "troth0", "troth1"}
# WebRTC offers no candidate on loopback, so there is one more interface, whose other end is here too.
# A browser looks for its address along the default route.
SET_UP = f"""
ip link set lo up
ip link add troth0 type veth peer name troth1
ip address add {ADDRESS}/24 dev troth0
ip link set troth0 up
ip link set troth1 up
ip route add default dev troth0
exec "$@"
"""


def is_isolated():
    """Whether this process is in such a namespace."""
    names = {name for _, name in socket.if_nameindex()}
    return names >= INTERFACES


if __name__ == "__main__":
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    os.execvp("unshare", ["unshare", "--net", *as_root, "sh", "-ec", SET_UP, "sh", *sys.argv[1:]])
