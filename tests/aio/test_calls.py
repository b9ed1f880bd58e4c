"""Each call against its namesake: the result, the exception, the effect and the audit event."""

import array
import asyncio
import errno
import os
import random
from pathlib import Path

import pytest

import batchdev
from batchdev import aio
from tests.python.support import run_python

NAMESAKES = {
    "scandir": lambda path: list(os.scandir(path)),
    "read_bytes": lambda path: Path(path).read_bytes(),
    "write_bytes": lambda path, data: Path(path).write_bytes(data),
}
SIZES = [0, 1, 32767, 32768, 32769, 65536, 65537, 1 << 20, (1 << 20) + 1, (8 << 20) + 5]
PATHS = ["file", "empty", "full", "link", "loop", "dangling", "missing", "file/below", "\udcff"]
PATHS += ["x" * 300, "a\0b", Path("link"), None, 1.5]
CALLS = [
    *((name, path) for name in ("stat", "readlink", "listdir") for path in [*PATHS, b"full", ""]),
    *(("scandir", path) for path in [*filter(None, PATHS), ".", "full/", b"full", ""]),
    *((name, path) for name in ("read_bytes", "unlink", "mkdir") for path in PATHS),
    *(("write_bytes", path, b"new") for path in PATHS),
    *(("rename", path, "new") for path in PATHS),
    *(("rename", "file", path) for path in PATHS),
    *(("write_bytes", "file", data) for data in (b"", "text", array.array("i", [1, 2]))),
    *(("write_bytes", "/dev/full", data) for data in (b"", b"x")),
    *(("mkdir", "new", mode) for mode in (0o700, "7", 1 << 40)),
    *(("read_bytes", path) for path in ("/proc/version", "/proc/self/mem", "/dev/null")),
    ("readlink", b"link"),
]


def make_tree(top):
    os.makedirs(f"{top}/full/inner")
    os.mkdir(f"{top}/empty")
    for name in "file", "\udcff", "full/\udcfe":
        Path(top, name).write_bytes(b"old")
    for name, target in ("link", "file"), ("loop", "loop"), ("dangling", "\udcfd"):
        os.symlink(target, f"{top}/{name}")


def state_of(top):
    return {
        path.relative_to(top): (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in Path(top).rglob("*")
    }


def described(outcome):
    if isinstance(outcome, OSError):
        return type(outcome), outcome.args, outcome.filename, outcome.filename2, str(outcome)
    if isinstance(outcome, os.stat_result):
        return outcome.st_mode, outcome.st_nlink, outcome.st_size
    if isinstance(outcome, list):
        return sorted(map(os.fspath, outcome))
    return type(outcome) if isinstance(outcome, Exception) else outcome


def directly(name, *args):
    try:
        return (NAMESAKES.get(name) or getattr(os, name))(*args)
    except Exception as error:
        return error


async def together(calls):
    made = [getattr(aio, name)(*args) for name, *args in calls]
    return await asyncio.gather(*made, return_exceptions=True)


@pytest.mark.host
def test_each_call_is_its_namesake(tmp_path):
    for number, call in enumerate(CALLS):
        seen = []
        for way in directly, lambda *call: asyncio.run(together([call]))[0]:
            top = tmp_path / f"{number}-{len(seen)}"
            make_tree(top)
            os.chdir(top)
            seen.append((described(way(*call)), state_of(top)))
        assert seen[0] == seen[1], call


def test_one_turn_of_every_kind(run, no_leaks):
    make_tree(".")
    long = random.randbytes(70000)
    Path("long").write_bytes(long)
    looks = [
        (name, path)
        for path in ("file", "long", "full", "missing", "link")
        for name in ("read_bytes", "stat", "listdir", "scandir", "readlink")
    ]
    changes = [("write_bytes", "a", long), ("write_bytes", "b", b""), ("mkdir", "c")]
    changes += [("rename", "empty", "d"), ("unlink", "loop"), ("write_bytes", "no/e", b"x")]
    expected = [directly(*call) for call in looks]
    *found, failure = run(together(looks + changes))
    assert list(map(described, found)) == [*map(described, expected), 70000, 0, None, None, None]
    assert isinstance(failure, FileNotFoundError)
    assert (Path("a").read_bytes(), Path("b").read_bytes()) == (long, b"")
    assert os.path.isdir("c") and os.path.isdir("d") and not os.path.lexists("loop")


def test_a_turn_is_one_batch(backend, monkeypatch):
    monkeypatch.setattr("batchdev._aio.scheduler.HALT_SECONDS", 1000)
    with batchdev.Report() as report:
        stats = asyncio.run(together([("stat", "/")] * 50))
    assert stats == [os.stat("/")] * 50
    assert (report.calls, report.backend) == (50, backend)
    assert report.crossings == 50 if backend == "emulator" else report.crossings < 10


def test_stat_has_every_field_and_dir_fd_is_obeyed():
    make_tree("top")

    async def main(fd):
        for follow in True, False:
            ours = await aio.stat("link", dir_fd=fd, follow_symlinks=follow)
            assert ours.__reduce__() == os.stat("top/link", follow_symlinks=follow).__reduce__()
        assert await aio.readlink("link", dir_fd=fd) == "file"
        await aio.mkdir("made", dir_fd=fd)
        await aio.rename("made", "out", src_dir_fd=fd)
        await aio.rename("out", "back", dst_dir_fd=fd)
        await aio.unlink("file", dir_fd=fd)
        assert await aio.listdir() == ["top"]

    fd = os.open("top", os.O_RDONLY)
    asyncio.run(main(fd))
    os.close(fd)
    assert os.path.isdir("top/back") and not os.path.exists("top/file")


@pytest.mark.host
def test_files_of_every_size(run, no_leaks):
    contents = {str(size): random.randbytes(size) for size in SIZES}
    assert run(together(("write_bytes", *item) for item in contents.items())) == SIZES
    assert all(Path(name).read_bytes() == data for name, data in contents.items())
    assert run(together(("read_bytes", name) for name in contents)) == list(contents.values())


@pytest.mark.host
@pytest.mark.parametrize("size", [0, 5, 100000, 3 << 20])
def test_a_fifo_carries_everything_once(fifo, size, no_leaks):
    data = random.randbytes(size)
    assert asyncio.run(together([("read_bytes", fifo), ("write_bytes", fifo, data)])) == [
        data,
        size,
    ]


@pytest.mark.host
def test_a_long_listing_is_made_over_many_turns():
    Path("0").touch()
    for number in range(1, 6000):
        os.link("0", str(number))
    assert asyncio.run(aio.listdir(".")) == os.listdir(".")
    assert facts(asyncio.run(aio.scandir(".", stat=True))) == facts(os.scandir("."))


def facts(entries):
    return [
        (
            *(entry.name, entry.path, entry.inode(), entry.is_symlink()),
            *(entry.is_dir(follow_symlinks=False), entry.stat(follow_symlinks=False)[:7]),
        )
        for entry in entries
    ]


def test_scandir_brings_its_stats_along(no_leaks):
    make_tree("top")
    expected = facts(os.scandir("top"))
    assert facts(asyncio.run(aio.scandir("top"))) == expected
    entries = asyncio.run(aio.scandir("top", stat=True))
    os.rename("top", "gone")
    assert facts(entries) == expected


@pytest.mark.root
def test_scandir_finds_the_types_that_a_listing_lacks(fuse):
    mock = fuse("--no-d-type")
    make_tree(mock.backing)
    found = asyncio.run(aio.scandir(mock.path))
    assert {entry.name for entry in found if entry.is_dir(follow_symlinks=False)} == {
        "full",
        "empty",
    }


def errno_or_size(outcome):
    return (outcome.errno, outcome.filename) if isinstance(outcome, OSError) else len(outcome)


@pytest.mark.parametrize("size", [0, 5, 32768, 32769, 70000, (1 << 20) + 1])
def test_max_size_is_exact(size, no_leaks):
    Path("file").write_bytes(bytes(size + 1))

    async def main():
        reads = [aio.read_bytes("file", max_size=most) for most in (size, size + 1, 1 << 70)]
        return await asyncio.gather(*reads, return_exceptions=True)

    too_long = errno.EFBIG, "file"
    assert list(map(errno_or_size, asyncio.run(main()))) == [too_long, size + 1, size + 1]


def test_max_size_ends_an_endless_or_a_huge_file(no_leaks):
    with open("sparse", "wb") as file:
        file.truncate(1 << 40)
    for path, most in ("/dev/zero", 100000), ("sparse", 1 << 39):
        with pytest.raises(OSError, match="too large"):
            asyncio.run(aio.read_bytes(path, max_size=most))
    with pytest.raises(ValueError, match="negative"):
        asyncio.run(aio.read_bytes("sparse", max_size=-1))


def test_beneath_lets_no_path_out(backend):
    make_tree("top")
    Path("secret").write_bytes(b"secret")
    os.symlink("../secret", "top/out")
    os.symlink(os.path.abspath("top/file"), "top/absolute")
    inside = ["file", "link", "full/../file"]
    outside = ["../secret", "out", "absolute", "../top/file", os.path.abspath("top/file")]

    async def main(beneath):
        reads = [aio.read_bytes(path, dir_fd=top, beneath=beneath) for path in inside + outside]
        return list(map(errno_or_size, await asyncio.gather(*reads, return_exceptions=True)))

    top = os.open("top", os.O_PATH)
    assert asyncio.run(main(True)) == [3, 3, 3, *((errno.EXDEV, path) for path in outside)]
    assert asyncio.run(main(False)) == [3, 3, 3, 6, 6, 3, 3, 3]
    os.close(top)


@pytest.mark.host
def test_many_calls_are_each_made_once_however_they_are_shared_out(run, monkeypatch):
    monkeypatch.setattr("batchdev._aio.scheduler.HALT_SECONDS", 0)
    monkeypatch.setattr("batchdev._aio.scheduler.CHECK_SECONDS", 0)
    names = list(map(str, range(2000)))
    assert run(together(("mkdir", name) for name in names)) == [None] * len(names)
    assert sorted(os.listdir()) == sorted(names)


def test_the_data_can_be_resized_afterwards():
    async def main():
        data = bytearray(b"data")
        for path in "file", "no/file", None:
            try:
                await aio.write_bytes(path, data)
            except (OSError, TypeError):
                data += b"in the handler"
            data += b"after"

    asyncio.run(main())
    assert Path("file").read_bytes() == b"data"


def test_a_wrong_backend_fails_each_call(monkeypatch):
    monkeypatch.setenv("BATCHDEV_BACKEND", "none")
    assert list(map(type, asyncio.run(together([("mkdir", "a")] * 2)))) == [ValueError] * 2
    assert not os.listdir()


AUDIT = """
import asyncio, os, sys
from pathlib import Path
from batchdev import aio

async def direct(name, *args, **keywords):
    owner = Path if name.endswith("_bytes") else os
    return getattr(owner, name)(*args, **keywords)

async def ours(name, *args, **keywords):
    return await getattr(aio, name)(*args, **keywords)

async def heard(call):
    events.clear()
    await call("write_bytes", Path("a"), b"x")
    await call("read_bytes", Path("a"))
    await call("stat", "a")
    await call("rename", Path("a"), b"b", dst_dir_fd=here)
    await call("unlink", "b", dir_fd=here)
    await call("mkdir", Path("c"), 0o700)
    await call("listdir", Path("c"))
    await call("listdir")
    list(await call("scandir", Path("c")))
    await call("readlink", "/proc/self")
    os.rmdir("c")
    return events.copy()

def hook(event, args):
    events.append((event, args))
    if event == "os.mkdir" and args[0] == "refused":
        raise PermissionError

async def main():
    sys.addaudithook(hook)
    ignored = "builtins.id", "sys._getframe", "object.__getattr__", "sys._getframemodulename"
    theirs, mine = [[e for e in await heard(way) if e[0] not in ignored] for way in (direct, ours)]
    assert mine == theirs and len(mine) == 9, (mine, theirs)
    await asyncio.gather(aio.mkdir("refused"), aio.mkdir("allowed"), return_exceptions=True)
    assert os.listdir() == ["allowed"]

events, here = [], os.open(".", os.O_RDONLY)
asyncio.run(main(), debug=False)
"""


@pytest.mark.host
def test_audit_events():
    result = run_python(AUDIT)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.host
def test_importing_batchdev_leaves_asyncio_alone():
    code = "import sys, batchdev; print('async' + 'io' in sys.modules)"
    assert run_python(code).stdout == "False\n"
