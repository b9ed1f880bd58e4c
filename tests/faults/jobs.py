"""Each job, the files that it starts with, and the plain loop that it replaces."""

import errno
import os
import shutil
import socket
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import batchdev

from .files import (
    INVITING,
    PLAIN,
    PRIVATE,
    SET_ID,
    WITH_ACL,
    data_for,
    directory,
    files,
    link,
)


class Job(NamedTuple):
    layout: dict
    # It is called with threads=.
    run: Callable
    loop: Callable
    # The path that each item writes, if the job stops at its first failure or `goes_on`.
    targets: Sequence[str] = ()
    # It returns an OSError in the place of each item that fails.
    goes_on: bool = False
    # How the paths begin that can only be written in place.
    in_place: tuple[str, ...] = ()
    is_atomic: bool = False
    # What is written in dst/DIR may let in only those whom the file DIR/0 below this does.
    rights_from: str | None = None
    # What a fault may lead to in the loop too: makedirs() raises EEXIST if its stat fails.
    may_raise: int | None = None
    # The sweep makes sure that several threads do share the work.
    has_threads: bool = True


def each(layout, function, plain, items, options=(), **traits):
    """The job is function(items), and the loop calls plain() with each item."""

    def loop():
        return [plain(*item) if isinstance(item, tuple) else plain(item) for item in items]

    options = dict(options, return_exceptions=traits.get("goes_on", False))
    return Job(layout, partial(function, items, **options), loop, **traits)


def regular(layout):
    return [path for path, entry in layout.items() if entry.contents[0] == PLAIN.contents[0]]


def mixed(top):
    """A directory for each kind of rights."""
    kinds = {"plain": PLAIN, "private": PRIVATE, "setid": SET_ID, "acl": WITH_ACL}
    layout = {top: directory()}
    for name, kind in kinds.items():
        layout |= files(f"{top}/{name}", kind)
    return layout


def inviting(layout):
    return {path: INVITING if entry == directory() else entry for path, entry in layout.items()}


def read(path):
    return Path(path).read_bytes()


def write(path, data):
    return Path(path).write_bytes(data)


def copy(source, destination):
    shutil.copy2(source, destination)


def stat_many(paths, **options):
    return [status.st_size for status in batchdev.stat_many(paths, **options)]


def iter_read(paths, **options):
    return [data for _, data in batchdev.iter_read(paths, **options)]


def sample_twice(paths, threads):
    with batchdev.Sampler(paths) as sampler:
        return sampler.sample(threads=threads) + sampler.sample(threads=threads)


def send(function, threads=1):
    """For each peer, the error if it got nothing, or else the result and all that it got."""
    with ExitStack() as stack:
        pairs = [tuple(map(stack.enter_context, socket.socketpair())) for _ in range(6)]
        answer = function([near for near, _ in pairs], b"news")
        for index, (_, far) in enumerate(pairs):
            with suppress(BlockingIOError):
                answer[index] = answer[index], far.recv(100, socket.MSG_DONTWAIT)
        return answer


def writes(layout, paths, options=(), **traits):
    items = [(path, data_for(path, "new")) for path in paths]
    return each(layout, batchdev.write_many, write, items, options, targets=paths, **traits)


def copies(layout, **traits):
    pairs = [(path, "dst" + path[3:]) for path in regular(layout) if path.startswith("src")]
    traits |= {"targets": [path for _, path in pairs], "rights_from": "src"}
    return each(layout, batchdev.copy_many, copy, pairs, **traits)


def copytree(layout, **options):
    def loop():
        # shutil would write through what it finds.
        for path in TREE.keys() - {"src"}:
            with suppress(FileNotFoundError, IsADirectoryError):
                os.unlink("dst" + path[3:])
        return shutil.copytree("src", "dst", symlinks=True, dirs_exist_ok=True)

    run = partial(batchdev.copytree, "src", "dst", symlinks=True, **options)
    return Job(layout, run, loop, rights_from="src", may_raise=errno.EEXIST)


def sync(layout):
    def run(threads):
        batchdev.sync("src", "dst", delete=True, threads=threads)

    def loop():
        shutil.rmtree("dst", ignore_errors=True)
        shutil.copytree("src", "dst", symlinks=True)

    return Job(layout, run, loop, rights_from="src", is_atomic=True)


def below(top):
    for parent, directories, names in os.walk(top):
        yield from (os.path.join(parent, name) for name in directories + names)


def sizes():
    return {path: os.lstat(path).st_size for path in below("src")}


def scan(threads):
    entries = batchdev.scan("src", stat=True, threads=threads)
    return {entry.path: entry.stat(follow_symlinks=False).st_size for entry in entries}


def walk(threads, topdown):
    listings = batchdev.walk("src", topdown=topdown, threads=threads)
    return {
        f"{parent}/{name}": getattr(stats[name], "st_size", None)
        for parent, names, stats in listings
        for name in names
    }


# Sixteen neighbours are looked up through their directory's descriptor.
LIST = files("a", PLAIN, 16) | files("b", PLAIN, 2) | files("c", PLAIN, 2)
SPREAD = files("a", PLAIN, 2) | files("b", PLAIN, 2) | files("c", PLAIN, 2)
PATHS, FEW = regular(LIST), regular(SPREAD)
LINKS = SPREAD | {f"{path}.link": link(f"to {path}") for path in FEW}
NEW = [f"{path}.new" for path in FEW]
# Each rename makes room for the next.
ROTATION = list(zip(FEW, ["a/oldest", *FEW], strict=False))
# Files of the parent that do not change, and that a sampler keeps open.
HELD = [f"/proc/{os.getpid()}/{name}" for name in ("comm", "cmdline", "limits", "cgroup")] * 2

REPLACED = inviting(mixed("dst")) | {"dst/new": directory()}
REPLACING = [*regular(REPLACED), "dst/new/1"]
SPARSE = PLAIN._replace(data=bytes(20000) + b"after the hole")
SOURCES = mixed("src") | {"src/plain/sparse": SPARSE}
EMPTY = inviting({path: entry for path, entry in mixed("dst").items() if entry == directory()})
# What is there is open to all, and one file has another name, which must get the copy too.
OLD = EMPTY | dict.fromkeys(regular(mixed("dst")), PLAIN._replace(ids=SET_ID.ids))
LINKED = {"dst/private/0": PLAIN._replace(links=2)}
CLOSED = files("src/plain/closed", PLAIN) | {"src/plain/closed": directory(0o700)}
TREE = SOURCES | CLOSED | {"src/link": link("plain/0"), "src/plain/closed/empty": directory()}
OLD_TREE = TREE | OLD | {"dst/link": link("elsewhere"), "dst/unrelated": PLAIN}

JOBS = {
    "stat": each(LIST, stat_many, os.path.getsize, PATHS),
    "read": each(LIST, batchdev.read_many, read, PATHS),
    "read-all": each(SPREAD, batchdev.read_many, read, FEW, goes_on=True),
    "iter_read": each(SPREAD, iter_read, read, FEW),
    "sampler": Job(
        SPREAD,
        partial(sample_twice, HELD + FEW[:2]),
        lambda: [read(path) for path in HELD + FEW[:2]] * 2,
    ),
    "readlink": each(LINKS, batchdev.readlink_many, os.readlink, [f"{p}.link" for p in FEW]),
    "write": writes(LIST, [*PATHS, "c/new"], in_place=("",)),
    "write-fsync": writes(SPREAD, [*FEW, "c/new"], {"fsync": True}, in_place=("",)),
    "write-atomic": writes(
        REPLACED, REPLACING, {"atomic": True}, is_atomic=True, rights_from="dst"
    ),
    "write-atomic-fsync-all": writes(
        REPLACED,
        REPLACING,
        {"atomic": True, "fsync": True},
        is_atomic=True,
        rights_from="dst",
        goes_on=True,
    ),
    "unlink": each(SPREAD, batchdev.unlink_many, os.unlink, FEW),
    "mkdir": each(SPREAD, batchdev.mkdir_many, os.mkdir, NEW),
    "mkdir-parents": each(
        SPREAD,
        batchdev.mkdir_many,
        partial(os.makedirs, exist_ok=True),
        ["a", "a/x/y/z", "b/x/y", "a/x"],
        {"parents": True, "exist_ok": True},
        may_raise=errno.EEXIST,
        has_threads=False,
    ),
    "link": each(
        SPREAD | files("d", PLAIN),
        batchdev.link_many,
        os.link,
        [("d/0", path) for path in NEW],
    ),
    "symlink": each(SPREAD, batchdev.symlink_many, os.symlink, list(zip(FEW, NEW, strict=True))),
    "rename": each(SPREAD, batchdev.rename_many, os.rename, ROTATION, has_threads=False),
    "chmod": each(
        SPREAD, batchdev.chmod_many, os.chmod, [(path, 0o600) for path in FEW], has_threads=False
    ),
    "utime": each(
        SPREAD, batchdev.utime_many, os.utime, [(path, (1, 2)) for path in FEW], has_threads=False
    ),
    "send": Job(
        {},
        partial(send, partial(batchdev.send_many, return_exceptions=True)),
        partial(send, lambda sockets, data: [each.send(data) for each in sockets]),
        goes_on=True,
        has_threads=False,
    ),
    "copy": copies(SOURCES | EMPTY),
    "copy-over": copies(SOURCES | OLD | LINKED, in_place=("dst/private/0",)),
    "copytree": copytree(TREE),
    "copytree-over": copytree(OLD_TREE, dirs_exist_ok=True),
    "copytree-link": copytree(OLD_TREE, dirs_exist_ok=True, link=True),
    "sync": sync(
        OLD_TREE | files("dst/extra", PLAIN) | {"src/plain/linked": PLAIN._replace(links=2)}
    ),
    "sync-other-types": sync(
        {"src": directory(), "dst": directory()}
        | files("src/a", PLAIN)
        | {"src/a/link": link("0"), "src/a/linked": PLAIN._replace(links=2)}
        | files("src/b", PLAIN)
        | {"dst/a": directory(), "dst/a/link": directory(), "dst/b": PLAIN}
        | files("dst/a/0", PLAIN)
        | files("dst/a/linked", PLAIN)
        | files("dst/a/linked.twin", PLAIN)
    ),
    "rmtree": Job(
        TREE | files("kept", PLAIN) | {"src/acl/out": link("../../kept")},
        partial(batchdev.rmtree, "src"),
        partial(shutil.rmtree, "src"),
    ),
    "tree_size": Job(
        TREE,
        lambda threads: batchdev.tree_size("src", threads=threads).apparent_size,
        lambda: os.lstat("src").st_size + sum(sizes().values()),
    ),
    "scan": Job(TREE, scan, sizes),
    "scan-gitignore": Job(
        TREE | {"src/.gitignore": PLAIN._replace(data=b"/plain/\n")},
        lambda threads: set(batchdev.scan("src", gitignore=True, threads=threads).paths()),
        lambda: {path for path in sizes() if not path.startswith("src/plain")},
    ),
    "walk": Job(TREE, partial(walk, topdown=True), sizes, has_threads=False),
    "walk-up": Job(TREE, partial(walk, topdown=False), sizes, has_threads=False),
}
