"""Limits that a worker puts on itself. None outlasts its process."""

import ctypes
import os
import resource
import sys
from pathlib import Path

_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_CAPABILITIES_V3 = 0x20080522


def limit(name, value):
    which = getattr(resource, f"RLIMIT_{name}")
    hard = resource.getrlimit(which)[1]
    resource.setrlimit(which, (hard if value is None else value, hard))


def limit_memory(spare):
    """Allow `spare` bytes beyond what the process has mapped by now."""
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    limit("AS", pages * resource.getpagesize() + spare)


def obey_file_modes():
    """Root drops its capabilities but keeps its id, and so its Python. False if it cannot."""
    if os.geteuid() != 0:
        return True
    header, nothing = (ctypes.c_uint32 * 2)(_CAPABILITIES_V3, 0), (ctypes.c_uint32 * 6)()
    return sys.platform == "linux" and ctypes.CDLL(None).capset(header, nothing) == 0


def mount_small_disk(folder, size):
    """Put a tmpfs on a folder, for this process alone. False where namespaces are not allowed."""
    libc, user, group = ctypes.CDLL(None), os.geteuid(), os.getegid()
    if sys.platform != "linux" or libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNS) != 0:
        return False
    try:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    except OSError:
        return False
    return libc.mount(b"tmpfs", bytes(folder), b"tmpfs", 0, f"size={size}".encode()) == 0
