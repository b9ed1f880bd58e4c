"""The typed methods for links, modes, owners, times and copying, and their jobs' audit events."""

import errno
import os

import pytest

from tests.python.support import run_python
from tests.python.test_audit import PRELUDE


def test_link_mode_owner_and_times(batch, sample):
    other = sample.with_name("other")
    batch.link(sample, other)
    batch.chmod(other, 0o640)
    batch.chown(other, os.getuid(), -1)
    batch.utime(other, (1.5, -2.25))
    first = batch.stat(sample)
    fd = batch.open(sample, os.O_RDONLY)
    batch.fchmod(fd, 0o604)
    batch.fchown(fd, -1, os.getgid())
    batch.futime(fd, ns=(3, 4))
    batch.close(fd)
    batch.run()
    then, now = first.result(), sample.stat()
    assert (then.st_nlink, then.st_mode, then.st_atime, then.st_mtime) == (2, 0o100640, 1.5, -2.25)
    assert (now.st_mode, now.st_atime_ns, now.st_mtime_ns) == (0o100604, 3, 4)
    with pytest.raises(FileExistsError) as caught:
        batch.run()
    assert (caught.value.filename, caught.value.filename2) == (str(sample), str(other))


def test_no_times_means_now(batch, sample):
    made = sample.stat().st_mtime_ns
    os.utime(sample, (0, 0))
    batch.utime(sample)
    batch.run()
    assert sample.stat().st_mtime_ns >= made


def test_wrong_arguments(batch):
    with pytest.raises(ValueError, match="not both"):
        batch.utime("a", (1, 1), ns=(1, 1))
    with pytest.raises(TypeError):
        batch.utime("a", 1)
    with pytest.raises(OverflowError):
        batch.chown("a", 1 << 32, 0)


def test_copy_file_range_starts_from_its_offsets_in_each_run(batch, sample):
    copy = sample.with_name("copy")
    source = batch.open(sample, os.O_RDONLY)
    target = batch.open(copy, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    first = batch.copy_file_range(source, target, 2)
    batch.copy_file_range(source, target, 3, 6, first)
    batch.close(source)
    batch.close(target)
    for _ in range(2):
        batch.run()
        assert (first.result(), copy.read_bytes()) == (2, b"01678")


def test_copy_file_range_in_a_map(batch, sample):
    copy = sample.with_name("copy")
    with open(sample, "rb") as source, open(copy, "wb") as target:
        copied = batch.copy_file_range(source, target, batch.column(), batch.column())
        batch.map([2, 3], [8, 1])
    assert (list(copied.results()), copy.read_bytes()) == ([2, 3], b"89123")


def test_copy_file_range_is_not_made_with_an_offset_that_failed(batch, sample):
    copy = sample.with_name("copy")
    with open(sample, "rb") as source, open(copy, "wb") as target:
        batch.copy_file_range(source, target, 2, batch.lseek(source, -1))
        with pytest.raises(OSError, match=os.strerror(errno.EINVAL)):
            batch.run()
    assert copy.read_bytes() == b""


EVENTS = """
from batchdev import *
top, file = os.open(".", os.O_RDONLY), os.open("file", os.O_RDWR | os.O_CREAT)

def calls(on):
    on.link("file", pathlib.Path("hard"), dst_dir_fd=top)
    on.unlink("hard")
    on.chmod("file", 0o600, dir_fd=top)
    on.fchmod(file, 0o644)
    on.chown("file", -1, os.getgid())
    on.fchown(file, os.getuid(), -1)
    on.utime("file", (1, 2.5))
    on.utime("file", ns=(1, 2), dir_fd=top)
    getattr(on, "futime", os.utime)(file)

batch = batchdev.Batch()
calls(batch)
assert events(batch.run) == events(calls, os), heard

def both(name, *item, **options):
    expected = events(lambda: getattr(os, name)(*item, **options))
    os.system("rm -rf new; touch file")
    items = [item if len(item) > 1 else item[0]]
    found = events(lambda: getattr(batchdev, name + "_many")(items, **options))
    os.system("rm -rf new; touch file")
    assert found == expected != [], (found, expected)

both("link", "file", "new", src_dir_fd=top)
both("symlink", "file", b"new", dir_fd=top)
both("rename", "file", "new", dst_dir_fd=top)
both("chmod", "file", 0o600)
both("utime", "file", (1, 2.5))
both("mkdir", "new", mode=0o700)
assert events(lambda: batchdev.utime_many([("file", (1, 2))], ns=True)) == [
    ("os.utime", "file", None, (1, 2), -1)
]
made = events(lambda: batchdev.mkdir_many(["a/b/c"], parents=True))
assert [event[1] for event in made] == ["a/b/c", "a/b", "a"], made
read = events(batchdev.read_many, ["file"])
assert events(list, batchdev.iter_read(["file"])) == read
assert events(batchdev.Sampler([]).add, "file") == read

refused.append("secret")
given = []
for run in (
    lambda: batchdev.symlink_many([("x", "before"), ("secret", "at"), ("x", "after")]),
    lambda: given.extend(batchdev.iter_read(["file", "secret", "file"])),
):
    try:
        run()
    except PermissionError:
        continue
    raise AssertionError("not refused")
assert given == [("file", b"")]
assert [os.path.lexists(name) for name in ("before", "at", "after")] == [True, False, False]
"""


@pytest.mark.host
def test_audit_events(tmp_path):
    finished = run_python(PRELUDE + EVENTS, tmp_path)
    assert finished.returncode == 0, finished.stderr
