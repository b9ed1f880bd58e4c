import array
import errno
import os
import re
import resource
import stat
import subprocess
import sys

import pytest

import batchdev
from tests.jobs.support import job, loop, meanwhile, pattern, read, soft_limit, write
from tests.trees.support import unprivileged


def mode_of(path):
    return stat.S_IMODE(os.lstat(path).st_mode)


def contents():
    return {name: read(name) for name in os.listdir() if os.path.isfile(name)}


@pytest.mark.parametrize("atomic", [False, True])
def test_same_as_the_loop(backend, atomic):
    items = [("new", b"1"), ("old", b"2"), ("empty", b""), ("twice", b"the first"), (b"\xfe", b"3")]
    items += [("gone/x", b"4"), ("directory", b"5"), ("old/x", b"6"), ("n" * 256, b"7"), ("", b"8")]
    items += [("n" * 255, b"9"), ("twice", b"last"), ("long", pattern(100_000))]
    outcomes = []
    for name, run in [
        ("loop", lambda: loop(lambda item: write(*item), items)),
        ("job", lambda: job(batchdev.write_many, items, atomic=atomic)),
        ("synced", lambda: job(batchdev.write_many, items, atomic=atomic, fsync=True)),
    ]:
        os.makedirs(f"{name}/directory")
        os.chdir(name)
        write("old", b"longer than the new")
        os.chmod("old", 0o706)
        outcomes.append((run(), contents(), {name: mode_of(name) for name in os.listdir()}))
        os.chdir("..")
    assert outcomes[0] == outcomes[1] == outcomes[2]


def test_mode_is_for_new_files_and_obeys_the_umask(backend):
    for atomic in (False, True):
        write("old")
        batchdev.write_many([("old", b""), (f"new{atomic}", b"x")], mode=0o470, atomic=atomic)
        assert (mode_of("old"), mode_of(f"new{atomic}")) == (0o644, 0o450)


def test_any_buffer_is_data():
    numbers = array.array("i", range(5))
    items = {"a": bytearray(b"ab"), "b": numbers, "c": memoryview(b"abcd")[::2]}
    assert batchdev.write_many(items.items()) == [2, 20, 2]
    assert contents() == {"a": b"ab", "b": numbers.tobytes(), "c": b"ac"}


@pytest.mark.parametrize("size", [3, pytest.param(20 << 20, marks=pytest.mark.host)])
def test_generator_may_refill_its_buffer(size):
    def items():
        buffer = bytearray(size)
        for name in b"abc":
            buffer[-1] = name
            yield chr(name), buffer

    assert batchdev.write_many(items()) == [size] * 3
    assert [read(name)[-2:] for name in "abc"] == [b"\0a", b"\0b", b"\0c"]


def test_fifos_drained_one_after_another(backend):
    items = {"a": pattern(200_000), "b": b"short"}
    drained = {}
    for name in items:
        os.mkfifo(name)
    with meanwhile(lambda: drained.update((name, read(name)) for name in items)):
        batchdev.write_many(items.items())
    assert drained == items


def test_failed_write_is_that_items_error(backend):
    full, after = batchdev.write_many([("/dev/full", b"x"), ("a", b"y")], return_exceptions=True)
    assert (full.errno, full.filename, after) == (errno.ENOSPC, "/dev/full", 1)


def test_atomic_write_replaces_the_name_alone(backend):
    write("target", b"old")
    os.chmod("target", 0o600)
    os.symlink("target", "symlink")
    os.link("target", "hardlink")
    batchdev.write_many([("symlink", b"1"), ("hardlink", b"2")], atomic=True)
    assert contents() == {"target": b"old", "symlink": b"1", "hardlink": b"2"}
    assert mode_of("symlink") == 0o600


def test_atomic_write_replaces_any_link(backend):
    os.mkdir("directory")
    os.mkfifo("fifo")
    targets = ["directory", "fifo", "link2", "nothing", "fifo/below", "n" * 300]
    items = {f"link{number}": b"%d" % number for number in range(len(targets))}
    for target, link in zip(targets, items, strict=True):
        os.symlink(target, link)
    batchdev.write_many(items.items(), atomic=True, mode=0o640)
    assert contents() == items
    assert {os.lstat(link).st_mode for link in items} == {stat.S_IFREG | 0o640}
    assert os.listdir("directory") == []
    assert stat.S_ISFIFO(os.stat("fifo").st_mode)


def test_link_to_a_hidden_file_becomes_a_private_one(backend):
    os.mkdir("closed")
    os.symlink("closed/secret", "link")
    with unprivileged({"closed": 0}):
        batchdev.write_many([("link", b"x")], atomic=True)
    assert os.lstat("link").st_mode == stat.S_IFREG | 0o600


def test_atomic_write_leaves_special_files_alone(backend):
    os.mkfifo("fifo")
    assert job(batchdev.write_many, [("fifo", b"x")], atomic=True)[0][1] == errno.EINVAL
    assert stat.S_ISFIFO(os.stat("fifo").st_mode)


@pytest.mark.driver
def test_atomic_write_keeps_the_owner(backend):
    write("theirs")
    os.chown("theirs", 1234, 5678)
    batchdev.write_many([("theirs", b"x")], atomic=True)
    assert (os.stat("theirs").st_uid, os.stat("theirs").st_gid) == (1234, 5678)


def check_too_much_leaves_the_old_file(number):
    write("old", b"intact")
    items = [("old", pattern(300_000)), ("new", pattern(300_000)), ("small", pattern(20_000))]
    old, new, small = batchdev.write_many(items, atomic=True, return_exceptions=True)
    assert (old.errno, old.filename, new.errno, small) == (number, "old", number, 20_000)
    assert contents() == {"old": b"intact", "small": pattern(20_000)}


def test_atomic_write_past_the_size_limit(backend):
    with soft_limit(resource.RLIMIT_FSIZE, 100_000):
        check_too_much_leaves_the_old_file(errno.EFBIG)


@pytest.mark.driver
def test_atomic_write_on_a_full_disk(backend, tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "small", tmp_path], check=True)
    try:
        os.chdir(tmp_path)
        check_too_much_leaves_the_old_file(errno.ENOSPC)
    finally:
        os.chdir("/")
        subprocess.run(["umount", tmp_path], check=True)


@pytest.mark.host
def test_fsync_reaches_each_file_and_then_its_directory():
    os.mkdir("one")
    os.mkdir("two")
    program = (
        "import batchdev; items = [(path, b'x') for path in ('one/a', 'one/b', 'two/c')];"
        "batchdev.write_many(items, atomic=True, fsync=True)"
    )
    command = ["strace", "-yo", "trace", "-e", "fsync,renameat2", sys.executable, "-c", program]
    subprocess.run(command, check=True)
    seen = re.findall(r"^fsync\(.*/(\.tmp|one>|two>)|^(rename)", read("trace").decode(), re.M)
    file = ".tmp", "rename"
    assert ["".join(match) for match in seen] == [*file, *file, "one>", *file, "two>"]
