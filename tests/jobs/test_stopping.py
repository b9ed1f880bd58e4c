"""A job that can overwrite stops at its first failure, and does not run ahead of a generator."""

import errno
import glob
import os
import pickle
import resource
from itertools import chain, repeat
from pathlib import Path

import pytest

import batchdev
from batchdev._core.lookahead import is_pure
from tests.jobs.support import make_files, meanwhile, read, soft_limit, write
from tests.trees.support import unprivileged

FAILING = {
    "open": ("gone/x", b"new"),
    "directory": ("many", b"new"),
    "short write": ("long", bytes(2000)),
}


@pytest.mark.parametrize("atomic", [False, True])
@pytest.mark.parametrize("fsync", [False, True])
@pytest.mark.parametrize("failing", FAILING)
def test_write_stops_in_the_middle_of_a_batch(backend, atomic, fsync, failing):
    paths = make_files(12)
    items = [(path, b"new") for path in paths]
    items.insert(5, FAILING[failing])
    with soft_limit(resource.RLIMIT_FSIZE, 1000), pytest.raises(OSError) as raised:
        batchdev.write_many(items, atomic=atomic, fsync=fsync)
    assert (raised.value.filename, raised.value.done) == (items[5][0], [0, 1, 2, 3, 4])
    assert [read(path) for path in paths] == [b"new"] * 5 + [path.encode() for path in paths[5:]]
    assert len(os.listdir("many")) == 12


def test_failed_flush_of_a_directory_stops_before_the_next(backend):
    os.mkdir("unreadable")
    write("later", b"old")
    with unprivileged({"unreadable": 0o333, "later": 0o666}), pytest.raises(OSError) as raised:
        batchdev.write_many([("unreadable/a", b"new"), ("later", b"new")], fsync=True)
    assert (raised.value.errno, raised.value.done, read("later")) == (errno.EACCES, [], b"old")


def is_open(path):
    fds = [f"/proc/self/fd/{fd}" for fd in os.listdir("/proc/self/fd")]
    return os.path.abspath(path) in batchdev.readlink_many(fds, return_exceptions=True)


def test_other_thread_finishes_its_item_and_begins_no_more(backend):
    """Each thread blocks on a FIFO. One then fails, and the other is let go once that has ended."""
    kept = make_files(40, "kept")[1:]
    os.mkdir("other")
    os.mkfifo("kept/fifo")
    os.mkfifo("other/fifo")
    data = bytes(200_000)
    items = [("kept/fifo", data), *zip(kept, repeat(b"new")), ("other/fifo", data)]
    drained = []

    def serve_in_turn():
        with open("kept/fifo", "rb") as slow:
            with open("other/fifo", "rb") as failing:
                failing.read(1)
            while is_open("other/fifo"):
                os.sched_yield()
            drained.append(slow.read())

    with meanwhile(serve_in_turn), pytest.raises(BrokenPipeError) as raised:
        batchdev.write_many(items, threads=2)
    assert (raised.value.done, drained) == ([0], [data])
    assert [read(path) for path in kept] == [path.encode() for path in kept]


def test_rename_stops_in_the_middle_of_a_batch(backend):
    paths = make_files(12)
    pairs = [(path, f"{path}.new") for path in paths[:10]]
    pairs += [(paths[10], "gone/x"), (paths[11], paths[10])]
    with pytest.raises(FileNotFoundError) as raised:
        batchdev.rename_many(pairs)
    assert pickle.loads(pickle.dumps(raised.value)).done == list(range(10))
    assert [read(path) for path in paths[10:]] == [path.encode() for path in paths[10:]]


def test_rename_leaves_the_rest_of_an_iterator():
    write("a")
    pairs = iter([("a", "b"), ("gone", "c"), ("b", "d")])
    with pytest.raises(FileNotFoundError) as raised:
        batchdev.rename_many(pairs)
    assert (raised.value.done, list(pairs), os.listdir()) == ([0], [("b", "d")], ["b"])


def test_rename_may_refuse_to_replace(backend):
    a, b = make_files(2)
    results = batchdev.rename_many([(a, b), (a, "new")], replace=False, return_exceptions=True)
    assert [result and result.errno for result in results] == [errno.EEXIST, None]
    assert (read("new"), read(b)) == (a.encode(), b.encode())


def test_guard_in_a_generator_is_fresh(backend):
    a, b = make_files(2)
    batchdev.rename_many((path, "moved") for path in (a, b) if not os.path.exists("moved"))
    batchdev.write_many(("made", data) for data in (b"1", b"2") if not Path("made").exists())
    assert [read(path) for path in ("moved", b, "made")] == [a.encode(), b.encode(), b"1"]


def test_generator_keeps_one_of_two_duplicates(backend):
    a, b = make_files(2)
    batchdev.unlink_many(path for path, twin in [(a, b), (b, a)] if os.path.exists(twin))
    assert os.listdir("many") == ["1"]


def test_generator_removes_a_source_once_it_is_linked(backend):
    def move(path):
        yield path, "moved"
        os.unlink(path)

    write("source", b"precious")
    batchdev.link_many(move("source"))
    assert read("moved") == b"precious"


def test_generator_reads_what_an_earlier_item_wrote(backend):
    write("log")
    batchdev.write_many(("log", read("log") + line) for line in (b"1", b"2"))
    assert read("log") == b"12"


def test_generator_does_not_go_on_after_a_failure(backend):
    def move(path):
        yield "gone/x", read(path)
        os.unlink(path)

    write("source", b"precious")
    with pytest.raises(FileNotFoundError):
        batchdev.write_many(move("source"))
    assert read("source") == b"precious"


def test_only_pure_iterators_are_taken_ahead():
    names, top = ["a", "b"], Path("top")

    def encode(name):
        return read(name)

    def generator():
        yield from names

    pure = [
        iter({"a": b""}.items()),
        zip(names, repeat(b"")),
        (path for path in glob.iglob("*") if path.endswith(".o")),
        batchdev.scan("."),
        ((name, b"x") for name in names),
        ((top / f"{name}.txt", name.upper().encode()) for name in names if name != "a"),
        ((os.path.join(top, name), bytes(size)) for size, name in enumerate(names)),
    ]
    impure = [
        generator(),
        chain(names, generator()),
        map(encode, names),
        zip(names, generator(), strict=True),
        ((name, b"x") for name in generator()),
        ((name, encode(name)) for name in names),
        ((name, (top / name).read_bytes()) for name in names),
        ((name, b"x") for name in names if not os.path.lexists(name)),
        ((name, b"".join(read(part) for part in name)) for name in names),
    ]
    assert [is_pure(iterator) for iterator in pure + impure] == [True] * 7 + [False] * 9


@pytest.mark.root
@pytest.mark.parametrize("atomic", [False, True])
@pytest.mark.parametrize("call", ["close", "fsync"])
def test_failed_close_or_flush_stops_the_job(backend, fuse, call, atomic):
    mock = fuse(f"--fail={call}:{errno.EIO}:1")
    kept = make_files(8, mock.backing / "top")[1:]
    items = [(mock.path / f"top/{number}", b"new") for number in range(8)]
    with pytest.raises(OSError, match="top/0") as raised:
        batchdev.write_many(items, atomic=atomic, fsync=True)
    assert (raised.value.errno, raised.value.done) == (errno.EIO, [])
    assert [read(path) for path in kept] == [path.encode() for path in kept]
