"""What the tests of copying share."""

import contextlib
import os
import signal
import stat
import struct
import subprocess
import sys
from pathlib import Path

import batchdev
from tests.conftest import CHECKOUT

MIB = 1 << 20
USER, GROUP = 54321, 54322
LONG_AGO = 1_000_000_000_123_456_789


def facts(path, *, timed=True):
    """All that a copy keeps, but for the time of access, which looking changes."""
    status = os.lstat(path)
    if stat.S_ISLNK(status.st_mode):
        content = os.readlink(path)
    else:
        content = stat.S_ISREG(status.st_mode) and Path(os.fsdecode(path)).read_bytes()
    names = os.listxattr(path, follow_symlinks=False)
    attributes = {name: os.getxattr(path, name, follow_symlinks=False) for name in names}
    return status.st_mode, timed and status.st_mtime_ns, content, attributes


def errors_of(pairs, **options):
    results = batchdev.copy_many(pairs, return_exceptions=True, **options)
    return [result and result.errno for result in results]


def failures_of(*tops, **options):
    heard = []
    batchdev.copytree(*tops, onerror=heard.append, **options)
    return sorted((error.filename, error.filename2, error.errno) for error in heard)


def rights(path):
    status = os.lstat(path)
    return status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)


def set_rights(path, owner, group, mode):
    os.chown(path, owner, group)
    os.chmod(path, mode)


def set_acl(path, kind, *, owner, named, group, mask, other):
    """`named` is for the user USER."""
    entries = [(1, owner, -1), (2, named, USER), (4, group, -1), (16, mask, -1), (32, other, -1)]
    value = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    os.setxattr(path, f"system.posix_acl_{kind}", value)


def entries(top):
    return sorted(f"{path}/{name}" for path, some, others in os.walk(top) for name in some + others)


def snapshot(top):
    return {path[len(top) :]: facts(path) for path in [top, *entries(top)]}


def decorate(paths):
    """Give each its own time, and one of several modes. Some get an extended attribute."""
    for number, path in enumerate(paths):
        if not os.path.islink(path):
            modes = [0o755, 0o555, 0o2770] if os.path.isdir(path) else [0o644, 0o666, 0o400, 0o4755]
            if number % 3 == 1:
                # A guest's file system may have none.
                with contextlib.suppress(OSError):
                    os.setxattr(path, "user.number", b"%d" % number)
            os.chmod(path, modes[number % len(modes)])
        os.utime(path, ns=(LONG_AGO, LONG_AGO + number), follow_symlinks=False)


@contextlib.contextmanager
def in_group(group):
    """Have this group, if the tests run as root."""
    before = os.getegid()
    os.setegid(before if os.geteuid() else group)
    try:
        yield
    finally:
        os.setegid(before)


def mount(*words):
    subprocess.run(["mount", *words], check=True)


def resize_tmpfs(point, size):
    # The old options name the owner by an ID that the namespace may lack.
    mount("--options-mode=ignore", "-o", f"remount,size={size}", point)


def with_own_mounts(function):
    """Run a test module's function as the root of new namespaces, in this directory."""
    module = function.__module__.removeprefix("tests.")
    code = f"from tests.{module} import {function.__name__} as run; run()"
    environment = os.environ | {"PYTHONPATH": str(CHECKOUT)}
    subprocess.run(["unshare", "-Urm", sys.executable, "-c", code], env=environment, check=True)


@contextlib.contextmanager
def interrupted_when(on_signal, is_time):
    """Ctrl-C comes within a fifth of a millisecond of is_time() being true."""

    def look(*_):
        if is_time():
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt
        signal.setitimer(signal.ITIMER_REAL, 0.0002)

    on_signal(signal.SIGALRM, look)
    signal.setitimer(signal.ITIMER_REAL, 0.0002)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
