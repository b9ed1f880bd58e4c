"""What the tests of trees and of the examples share."""

import contextlib
import ctypes
import os
import re
import resource
import struct
import subprocess
from pathlib import Path

import batchdev

NOBODY = 65534
IN_OPEN = 0x20


def make(*paths):
    """Make each path: a directory if it ends in a slash, else a file that holds its own name."""
    for path in paths:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        if not path.endswith("/"):
            Path(path).write_bytes(os.fsencode(path))


def make_links(directory, count):
    """A large directory, quickly."""
    make(f"{directory}/0")
    for number in range(1, count):
        os.link(f"{directory}/0", f"{directory}/{number}")


@contextlib.contextmanager
def unprivileged(modes):
    """Give these paths these modes, and have them enforced even if the tests run as root."""
    batchdev.backend()  # opens the device while that is allowed
    user = os.geteuid()
    if user == 0:
        for directory, _, _ in os.walk("."):
            os.chown(directory, NOBODY, NOBODY)
    for path, mode in modes.items():
        os.chmod(path, mode)
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)
        for path in filter(os.path.exists, modes):
            os.chmod(path, 0o755)


@contextlib.contextmanager
def opens_in(directory):
    """A set that holds, afterwards, the names in the directory that inotify saw opened."""
    libc = ctypes.CDLL(None)
    names = set()
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as watcher:
        assert libc.inotify_add_watch(watcher.fileno(), os.fsencode(directory), IN_OPEN) >= 0
        yield names
        events = watcher.read() or b""
    while events:
        end = 16 + struct.unpack_from("12xI", events)[0]
        names.add(os.fsdecode(events[16:end].rstrip(b"\0")))
        events = events[end:]
    names.discard("")


def gnu_du(*words):
    """The status and output of `du`, which is given -s unless the words ask for more."""
    lists = any(re.match(r"-[a-z0]*[ad]|--all|--max", word) for word in words)
    result = subprocess.run(["du", "-k" if lists else "-sk", *words], capture_output=True)
    return result.returncode, result.stdout


def make_wide(top, branches, files):
    """A tree that gives each thread work."""
    for branch in range(branches):
        make_links(f"{top}/{branch}/below", files)


def below(top):
    """The path of every entry, by os.walk()."""
    return sorted(
        os.path.join(path, name) for path, some, others in os.walk(top) for name in some + others
    )


def thread_count():
    return len(os.listdir("/proc/self/task"))


@contextlib.contextmanager
def descriptor_limit(spare):
    """At least this many are spare. Gives a function that lists those open in the upper half."""

    def open_from(lowest):
        numbers = map(int, os.listdir("/proc/self/fd"))
        return [fd for fd in numbers if fd >= lowest and os.path.lexists(f"/proc/self/fd/{fd}")]

    batchdev.backend()
    half = max(open_from(0)) + 8 + spare
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (2 * half, before[1]))
    try:
        yield lambda: open_from(half)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


@contextlib.contextmanager
def no_spare_descriptors():
    with descriptor_limit(0) as in_upper_half, contextlib.ExitStack() as taken:
        half = resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2
        while (fd := os.open(".", os.O_PATH)) < half:
            taken.callback(os.close, fd)
        os.close(fd)
        yield in_upper_half
