"""Keeps DDS, whose discovery multicasts, away from any real network."""

import socket
import sys


def require() -> None:
    """Ends the program unless its network has only a loopback."""
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"]:
        sys.exit(f"this network has the interfaces {interfaces}; run this through tools/bench/ros/isolated.sh")
