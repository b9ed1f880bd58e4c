"""copy_many, against shutil.copy2."""

import errno
import os
import random
import resource
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

import batchdev
from tests.jobs.support import free_descriptors, pattern, soft_limit, write
from tests.trees.support import make, opens_in, unprivileged

from .support import (
    LONG_AGO,
    MIB,
    decorate,
    errors_of,
    facts,
    interrupted_when,
    mount,
    set_acl,
    with_own_mounts,
)

host = pytest.mark.host


def test_keeps_what_copy2_keeps(no_leaks):
    names = [str(size) for size in (0, 1, 4096, 131072, 131073, 300_000)]
    for name in names:
        write(name, pattern(int(name)))
    decorate(names)
    make("ours/1", "ours/0", "theirs/1", "theirs/0")
    assert batchdev.copy_many(((name, f"ours/{name}") for name in names), threads=2) == [None] * 6
    assert os.stat("ours/4096").st_atime_ns == LONG_AGO
    for name in names:
        assert facts(f"ours/{name}") == facts(shutil.copy2(name, "theirs"))


def test_onto_itself_by_any_name(no_leaks):
    make("d/file")
    os.link("d/file", "hard")
    os.symlink("d/file", "soft")
    before = facts("d/file")
    pairs = [("d/file", name) for name in ("d/file", "d/../d/file", "hard", "soft", "d", "d/")]
    for pair, error in zip(pairs, batchdev.copy_many(pairs, return_exceptions=True), strict=True):
        assert isinstance(error, shutil.SameFileError)
        assert (error.errno, error.filename, error.filename2) == (errno.EINVAL, *pair)
    assert facts("d/file") == before


@host
def test_what_is_wrong_with_a_pair():
    make("file", "directory/")
    with pytest.raises(FileNotFoundError) as raised:
        batchdev.copy_many([("missing", "a"), ("directory", "b"), ("file", "c")])
    assert (raised.value.filename, raised.value.filename2) == ("missing", "a")
    assert sorted(os.listdir()) == ["directory", "file"]
    pairs = [("directory", "b"), ("file", "no/b"), ("file", "no/"), ("file", "")]
    assert errors_of(pairs) == [errno.EISDIR, errno.ENOENT, errno.EISDIR, errno.ENOENT]


@host
@pytest.mark.parametrize("threads", [1, 2])
def test_special_files_are_not_even_opened(threads):
    make("file")
    os.mkfifo("fifo")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    pairs = [("fifo", "a"), ("socket", "b"), ("/dev/zero", "c"), ("file", "fifo")]
    with opens_in(".") as opened:
        results = batchdev.copy_many(pairs, return_exceptions=True, threads=threads)
    assert all(isinstance(result, shutil.SpecialFileError) for result in results)
    assert opened == {"file"}
    assert sorted(os.listdir()) == ["fifo", "file", "socket"]


@host
def test_pseudo_files_come_whole():
    for path in "/proc/version", "/proc/crypto", "/proc/cmdline", "/sys/devices/system/cpu/online":
        batchdev.copy_many([(path, ".")])
        assert Path(Path(path).name).read_bytes() == Path(path).read_bytes() != b""


@host
@pytest.mark.parametrize("places", [[], [0], [3], [0, 2, 7]])
def test_holes_stay_holes(places):
    with open("sparse", "wb") as file:
        file.truncate(7 * MIB + 200_000)
        for place in places:
            os.pwrite(file.fileno(), pattern(200_000), place * MIB)
    write("old", b"x" * MIB)
    batchdev.copy_many([("sparse", "new"), ("sparse", "old")])
    for name in "new", "old":
        assert facts(name) == facts("sparse")
        assert os.stat(name).st_blocks * 512 < MIB


@host
def test_a_read_only_file_keeps_its_attributes_beside_an_acl():
    make("file")
    set_acl("file", "access", owner=4, named=4, group=4, mask=4, other=4)
    os.chmod("file", 0o644)
    os.setxattr("file", "user.after", b"the list")
    with unprivileged({"file": 0o444}):
        batchdev.copy_many([("file", "copy")])
        assert facts("copy") == facts("file")


def tangle(top):
    make(f"{top}/d/")
    for number in range(6):
        write(f"{top}/{number}", pattern(20_000 * number + 1))
    decorate([f"{top}/0", f"{top}/1"])
    os.link(f"{top}/0", f"{top}/hard")
    for name, target in ("soft", "1"), ("dangling", "d/new"), ("alias", "d"):
        os.symlink(target, f"{top}/{name}")


@host
@pytest.mark.parametrize("threads", [1, 2, 8, "auto"])
def test_pairs_that_depend_on_each_other_end_as_in_a_loop(in_memory, threads):
    names = [*"0123456789", "hard", "soft", "dangling", "d", "d/new", "alias/new", "d/2", "./7"]
    for seed in range(25):
        pick = random.Random(seed).choice
        pairs = [(pick(names), pick(names)) for _ in range(30)]
        tangle(f"ours{seed}")
        tangle(f"theirs{seed}")
        expected = []
        for pair in pairs:
            try:
                shutil.copy2(*(f"theirs{seed}/{name}" for name in pair))
                expected.append(type(None))
            except OSError as error:
                expected.append(type(error))
        ours = [(f"ours{seed}/{source}", f"ours{seed}/{target}") for source, target in pairs]
        results = batchdev.copy_many(ours, return_exceptions=True, threads=threads)
        assert list(map(type, results)) == expected
        assert listing(f"ours{seed}") == listing(f"theirs{seed}")


def listing(top):
    return {path.relative_to(top): facts(path, timed=False) for path in Path(top).rglob("*")}


@host
def test_a_long_list_is_shared_and_the_last_writer_wins(in_memory):
    make("a", "b")
    pairs = [("ab"[number // 8000], f"copy{number % 500}") for number in range(8500)]
    batchdev.copy_many(pairs, threads=4)
    assert {Path(name).read_bytes() for _, name in pairs[:500]} == {b"b"}


def test_a_failed_write_costs_no_file_and_leaves_none(no_leaks):
    write("large", pattern(9000))
    make("small", "old", "target", "linked")
    os.symlink("target", "soft")
    os.symlink("nothing", "dangling")
    os.link("linked", "other")
    before = {name: facts(name) for name in os.listdir()}
    pairs = [("large", name) for name in ("new", "old", "soft", "dangling", "linked")]
    with soft_limit(resource.RLIMIT_FSIZE, 4096):
        errors = errors_of(pairs)
    assert errors == [errno.EFBIG] * 5
    # As with cp, a file that must be written in place has as much as fitted.
    in_place = {name: facts("other") for name in ("linked", "other")}
    assert {name: facts(name) for name in os.listdir()} == before | in_place
    assert Path("other").read_bytes() == pattern(9000)[:4096]


def fill_a_disk():
    make("disk/", "tree/small")
    write("tree/large", pattern(MIB))
    mount("-t", "tmpfs", "-o", "size=256k", "none", "disk")
    assert errors_of([("tree/large", "disk"), ("tree/small", "disk")]) == [errno.ENOSPC, None]
    assert os.listdir("disk") == ["small"]
    write("disk/large", b"old")
    with pytest.raises(OSError, match="No space") as raised:
        batchdev.copytree("tree", "disk", dirs_exist_ok=True)
    assert (raised.value.filename, raised.value.filename2) == ("tree/large", "disk/large")
    assert sorted(os.listdir("disk")) == ["large", "small"]
    assert Path("disk/large").read_bytes() == b"old"


@host
def test_a_full_disk():
    with_own_mounts(fill_a_disk)


@host
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("whole_tree", [False, True])
def test_ctrl_c_leaves_no_short_file(in_memory, on_signal, threads, whole_tree):
    make(*(f"{top}/{number}/" for top in ("src", "dst") for number in range(12)))
    write("large", bytes(24 * MIB))
    pairs = [(f"src/{number}/file", f"dst/{number}/file") for number in range(12)]
    for source, _ in pairs:
        os.link("large", source)
    before = os.listdir("/proc/self/fd")

    def copy():
        if whole_tree:
            batchdev.copytree("src", "dst", dirs_exist_ok=True, threads=threads)
        else:
            batchdev.copy_many(pairs, threads=threads)

    def has_begun():
        return any(os.path.exists(name) for _, name in pairs)

    with pytest.raises(KeyboardInterrupt), interrupted_when(on_signal, has_begun):
        copy()
    sizes = [path.stat().st_size for path in Path("dst").glob("*/*")]
    assert len(sizes) < 12
    assert set(sizes) <= {24 * MIB}
    assert os.listdir("/proc/self/fd") == before


@host
def test_two_descriptors_are_enough():
    make("file", "old")
    batchdev.backend()
    with free_descriptors(2):
        batchdev.copy_many([("file", name) for name in ("old", *"abcdef")], threads=4)
    assert facts("old") == facts("f") == facts("file")


@host
def test_jobs_at_once_share_two_descriptors(in_memory):
    write("file", pattern(100_000))
    batchdev.backend()
    lists = [[("file", f"{job}-{number}") for number in range(50)] for job in range(4)]
    with ThreadPoolExecutor(4) as pool, free_descriptors(2):
        assert list(pool.map(partial(errors_of, threads=1), lists)) == [[None] * 50] * 4


@pytest.mark.parametrize("threads", [1, 3])
def test_no_pair_begins_after_a_failure(backend, threads):
    make("file", "old")
    pairs = [("file", "a"), ("file", "b"), ("missing", "c"), ("file", "old"), ("file", "d")]
    with pytest.raises(FileNotFoundError) as raised:
        batchdev.copy_many(pairs, threads=threads)
    assert (raised.value.done, sorted(os.listdir())) == ([0, 1], ["a", "b", "file", "old"])
    assert Path("old").read_bytes() == b"old"


def test_a_generator_may_delete_what_it_has_given():
    def move(source, destination):
        yield source, destination
        os.unlink(source)

    make("a")
    batchdev.copy_many(move("a", "b"))
    with pytest.raises(FileNotFoundError):
        batchdev.copy_many(move("b", "missing/c"))
    assert Path("b").read_bytes() == b"a"


def test_paths_start_at_dir_fd():
    make("d/file", "d/old", "d/inside/")
    os.symlink("old", "d/link")
    fd = os.open("d", os.O_PATH)
    pairs = [("file", name) for name in ("new", "link", "inside", ".")]
    *copied, same = batchdev.copy_many(pairs, dir_fd=fd, return_exceptions=True)
    os.close(fd)
    assert (copied, type(same)) == ([None] * 3, shutil.SameFileError)
    assert facts("d/new") == facts("d/old") == facts("d/inside/file") == facts("d/file")


@host
def test_the_null_device_is_an_empty_file():
    make("old", "src/")
    os.symlink(os.devnull, "src/masked")
    batchdev.copy_many([(os.devnull, "new"), (os.devnull, "old")])
    batchdev.copytree("src", "dst", link=True)
    for name in "new", "old", "dst/masked":
        assert facts(name, timed=False) == facts(shutil.copy2(os.devnull, "theirs"), timed=False)


@host
def test_audit_events():
    make("file", "tree/")
    code = """if True:
        import sys, batchdev
        sys.addaudithook(lambda event, args: event.startswith("shutil") and print(event, *args))
        batchdev.copy_many([("file", "a")])
        batchdev.copytree("tree", "b")"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).splitlines() == [
        "shutil.copyfile file a",
        "shutil.copystat file a",
        "shutil.copytree tree b",
    ]
