"""What runs in a container or a service: the jobs beside direct calls, and a refused call.

    inside.py REFUSED_CALL

It fails if a job's result differs, and else prints what the driver's counters showed, as JSON.
"""

import ctypes
import json
import mmap
import os
import socket
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import batchdev

FILES = 64
ALLOWED_CALLS = 1000
COUNTERS = ("entries", "calls", "handbacks", "declines", "short_stats", "short_reads")
seen = {"files": FILES, "allowed_calls": ALLOWED_CALLS}


def fields(path):
    return dict(line.split(":", 1) for line in Path(path).read_text().splitlines())


def counters():
    for fd in os.scandir("/proc/self/fd"):
        if os.readlink(fd) == "/dev/batch":
            found = fields(f"/proc/self/fdinfo/{fd.name}")
            return Counter({name: int(found[name]) for name in COUNTERS})
    return Counter()


@contextmanager
def counted(name):
    before = counters()
    yield
    after = counters()
    seen[name] = {counter: after[counter] - before[counter] for counter in COUNTERS}


def job(function, *arguments, **keywords):
    with counted(function.__name__):
        return function(*arguments, **keywords)


def contents(paths):
    return [Path(path).read_bytes() for path in paths]


def check_file_jobs():
    os.mkdir("tree")
    paths = [f"tree/{number}" for number in range(FILES)]
    data = [path.encode() * number for number, path in enumerate(paths)]
    job(batchdev.write_many, zip(paths, data, strict=True))
    assert contents(paths) == data
    assert job(batchdev.read_many, paths) == data
    assert list(job(batchdev.stat_many, paths)) == [os.stat(path) for path in paths]

    job(batchdev.chmod_many, [(path, 0o640) for path in paths])
    job(batchdev.utime_many, [(path, (1, 2)) for path in paths])
    assert {(s.st_mode, s.st_mtime) for s in map(os.stat, paths)} == {(0o100640, 2)}

    links, moved = ([f"{path}.{suffix}" for path in paths] for suffix in ("link", "moved"))
    job(batchdev.symlink_many, zip(paths, links, strict=True))
    job(batchdev.rename_many, list(zip(links, moved, strict=True)))
    assert job(batchdev.readlink_many, moved) == [os.readlink(link) for link in moved] == paths
    errors = batchdev.read_many(moved, return_exceptions=True)
    assert {type(error) for error in errors} == {FileNotFoundError}
    job(batchdev.unlink_many, moved)
    assert not any(map(os.path.lexists, links + moved))


def check_tree_jobs():
    stats = {name: os.lstat(f"tree/{name}") for name in os.listdir("tree")}
    with counted("walk"):
        [(_, names, walked)] = batchdev.walk("tree")
    assert {name: walked[name] for name in names} == stats
    blocks = os.lstat("tree").st_blocks + sum(status.st_blocks for status in stats.values())
    assert job(batchdev.tree_size, "tree").disk_usage == 512 * blocks

    # It makes direct calls, so there is nothing to count.
    batchdev.copytree("tree", "copy")
    assert contents(f"copy/{name}" for name in stats) == contents(f"tree/{name}" for name in stats)
    job(batchdev.rmtree, "copy")
    assert not os.path.lexists("copy")


def check_sending():
    near, far = zip(*(socket.socketpair() for _ in range(FILES)), strict=True)
    assert job(batchdev.send_many, near, b"news") == [4] * FILES
    assert {end.recv(8) for end in far} == {b"news"}


def vmsplice():
    """Each of these gives libc's arguments, and a test of whether the call has taken effect."""
    reader, writer = os.pipe()
    byte = ctypes.create_string_buffer(b"x")
    vector = (ctypes.c_size_t * 2)(ctypes.addressof(byte), 1)

    def took_effect():
        os.close(writer)
        return os.read(reader, 1) == byte.value

    return (writer, vector, 1, 0), took_effect


def mincore():
    page = (ctypes.c_char * 1).from_buffer(mmap.mmap(-1, mmap.PAGESIZE))
    page[0] = b"x"
    resident = (ctypes.c_ubyte * 1)()
    return (page, 1, resident), lambda: bool(resident[0])


def try_refused(name):
    prepare = {"vmsplice": vmsplice, "mincore": mincore}[name]
    arguments, took_effect = prepare()
    failed = getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) < 0
    seen["direct"] = {"errno": ctypes.get_errno() if failed else 0, "effect": took_effect()}

    arguments, took_effect = prepare()
    batch = batchdev.Batch()
    allowed = [batch.syscall("getuid") for _ in range(ALLOWED_CALLS // 2)]
    refused = batch.syscall(name, *arguments)
    allowed += [batch.syscall("getuid") for _ in range(ALLOWED_CALLS // 2)]
    with counted("batch"):
        batch.run(check=False)
    assert {op.result() for op in allowed} == {os.getuid()}
    errno = 0
    try:
        refused.result()
    except OSError as error:
        errno = error.errno
    seen["batched"] = {"errno": errno, "effect": took_effect()}


if __name__ == "__main__":
    os.chdir(tempfile.mkdtemp(dir="/dev/shm"))
    check_file_jobs()
    check_tree_jobs()
    check_sending()
    try_refused(sys.argv[1])
    seen["filters"] = int(fields("/proc/self/status")["Seccomp_filters"])
    print(json.dumps(seen))
