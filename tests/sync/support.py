"""What the tests of sync share."""

import os
import stat
import struct
import subprocess
import traceback
from pathlib import Path

import batchdev
from tests.conftest import CHECKOUT, GUEST
from tests.copying.support import LONG_AGO, entries

PROGRAM = CHECKOUT / "build/bin/batchdev"
NOBODY = 65534
ACCESS, DEFAULT = "system.posix_acl_access", "system.posix_acl_default"
# A tmpfs has had users' attributes only since Linux 6.6, and in a guest we are root.
NOTE = "trusted.note" if GUEST == "6.1" else "user.note"


def make(layout):
    """None is a directory, and text a file's contents. Files all have one time."""
    for path, text in layout.items():
        os.makedirs(path if text is None else os.path.dirname(path), exist_ok=True)
        if text is not None:
            Path(path).write_text(text)
            os.utime(path, ns=(LONG_AGO, LONG_AGO))


def contents(top):
    """The text of each file below the top."""
    paths = [path for path in entries(str(top)) if stat.S_ISREG(os.lstat(path).st_mode)]
    return {os.path.relpath(path, top): Path(path).read_text() for path in paths}


def stamps(top):
    """Any change at all moves a ctime."""
    statuses = {path: os.lstat(path) for path in [str(top), *entries(str(top))]}
    return {path: (each.st_ino, each.st_ctime_ns) for path, each in statuses.items()}


def acl(user, rights=6):
    rows = [(1, 7, -1), (2, rights, user), (4, 5, -1), (16, 7, -1), (32, 1, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *row) for row in rows)


def rsync_would(src="src", dst="dst", *words):
    command = ["rsync", "-aHAXnic", "--delete", "--modify-window=-1", *words, f"{src}/", f"{dst}/"]
    return subprocess.run(command, check=True, capture_output=True).stdout.splitlines()


def changes(src="src", dst="dst", **keywords):
    """What sync reports, which must agree with its counts."""
    told = []
    result = batchdev.sync(src, dst, onchange=lambda *change: told.append(change), **keywords)
    kinds = [kind for kind, _ in told]
    assert result[:3] == tuple(map(kinds.count, ("copy", "update", "delete")))
    return sorted(told)


def failures(src="src", dst="dst", **keywords):
    errors = []
    batchdev.sync(src, dst, onerror=errors.append, **keywords)
    return sorted((error.filename, error.errno) for error in errors)


def as_nobody(function):
    """Run it in a child that is not root, and that owns the current directory."""
    os.chown(".", NOBODY, NOBODY)
    child = os.fork()
    if not child:
        try:
            batchdev.backend()  # opens the device while that is allowed
            os.setgroups([])
            os.setgid(NOBODY)
            os.setuid(NOBODY)
            function()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
