"""One batch over columns of arguments."""

import array
import errno
import os
import signal
import struct
import subprocess
import sys
import threading
import traceback

import pytest

import batchdev

pytestmark = pytest.mark.usefixtures("no_leaks")


def shown(error):
    return "".join(traceback.format_exception_only(error))


def test_rows_have_their_own_buffers_and_failures(batch, tmp_path):
    paths = [tmp_path / name for name in ("a", "missing", "b", ".")]
    paths[0].write_bytes(b"first")
    paths[2].write_bytes(b"the second")
    fd = batch.open(batch.column(), os.O_RDONLY)
    size = batch.load(batch.fstat(fd), "st_size")
    data = batch.read(fd, 8)
    batch.close(fd)
    with pytest.raises(FileNotFoundError) as caught:
        batch.map(path for path in paths * 100)
    assert caught.value.filename == str(paths[1])
    assert "in row 1 of the map" in shown(caught.value)
    rows = data.results()
    assert (len(rows), rows[-2], rows[::2][:2]) == (400, b"the seco", [b"first", b"the seco"])
    assert [type(item) for item in rows][-4:] == [
        bytes,
        batchdev.NotRunError,
        bytes,
        IsADirectoryError,
    ]
    assert list(size.results().values[::2]) == [5, 10] * 100
    assert list(batch.map(paths, check=False)) == [0, errno.ENOENT, 0, errno.EISDIR]
    assert len(rows) == 400
    assert list(batch.map([])) == list(data.results()) == []


def test_columns_of_ints_and_buffers(batch, tmp_path):
    pieces = [b"ab", bytearray(b"cde"), memoryview(b"f"), b""]
    targets = [bytearray(2) for _ in pieces]
    with open(tmp_path / "file", "w+b") as file:
        data, offset, size, target = (batch.column() for _ in range(4))
        written = batch.pwrite(file, data, offset)
        back = batch.pread(file, size, offset, max_size=4)
        batch.preadinto(file, target, 0)
        errnos = batch.map(
            pieces, array.array("q", [0, 2, 5, 6]), [1, 5, 4, 0], targets, check=False
        )
        assert file.read() == b"abcdef"
    assert list(errnos) == [0, errno.EINVAL, 0, 0]
    assert list(written.results()) == [2, 3, 1, 0]
    assert (back.results()[::2], back.results()[1].errno) == ([b"a", b"f"], errno.EINVAL)
    assert targets == [b"ab"] * 4


def test_syscall_takes_any_column_and_fills_a_buffer_for_each_row(batch, tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).symlink_to(name * 3)
    target = batch.buffer(8)
    batch.syscall("readlinkat", -100, batch.column(), target, batch.column())
    batch.store(target, batch.load(batch.column(), 1, size=1), 4, size=4)
    batch.map([tmp_path / "a", str(tmp_path / "b")], [2, 4], [b".\1", b".\2"])
    assert list(struct.iter_unpack("4sI", target.results())) == [(b"aa\0\0", 1), (b"bbb\0", 2)]


def test_a_jump_to_the_end_ends_only_its_row(batch, backend):
    number = batch.column()
    batch.jump(batch.and_(number, 1), positive=batchdev.END)
    doubled = batch.add(number, number)
    batch.syscall("getpid")
    with batchdev.Report() as report:
        batch.map(range(3000))
    assert list(doubled.results().values) == [-(2**63) if n % 2 else 2 * n for n in range(3000)]
    assert (report.calls, report.backend) == (1500, backend)
    assert backend == "emulator" or report.crossings < 150


@pytest.mark.parametrize("unlinks", [False, True])
def test_ctrl_c_cleans_up_only_the_row_that_began(batch, tmp_path, on_signal, unlinks):
    paths = [tmp_path / str(number) for number in range(4)]
    for path in paths:
        path.touch()
    path, number = batch.column(), batch.column()
    fd = batch.open(path, os.O_RDONLY)
    batch.syscall("tgkill", os.getpid(), threading.get_native_id(), number)
    closed = batch.close(fd)
    if unlinks:
        batch.cleanup(batch.unlink(path))
    with pytest.raises(KeyboardInterrupt):
        batch.map(paths * 200, [0, signal.SIGINT, 0, 0] * 200)
    assert list(closed.results().values) == [0, 0] + [-(2**63)] * 798
    assert [path.exists() for path in paths] == [not unlinks, not unlinks, True, True]


@pytest.mark.host
@pytest.mark.parametrize(
    ("error", "columns"),
    [
        (TypeError, ("lone", [0] * 4, [bytearray()] * 4)),
        (TypeError, (["x"], [0])),
        (TypeError, ([3], [0], [bytearray()])),
        (TypeError, (["x"], ["0"], [bytearray()])),
        (TypeError, (["x"], [0], [b"frozen"])),
        (TypeError, (["x"], [0], [5])),
        (ValueError, (["x", "a\0b"], [0, 0], [bytearray()] * 2)),
        (ValueError, (["x", "y"], [0], [bytearray()])),
        (OverflowError, (["x"], [2**32], [bytearray()])),
    ],
)
def test_a_bad_column_raises_before_any_row_runs(error, columns, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    batch = batchdev.Batch()
    made = batch.mkdir(batch.column(), batch.column())
    batch.readinto(-1, batch.column())
    with pytest.raises(error):
        batch.map(*columns)
    with pytest.raises(TypeError, match="map"):
        batch.run()
    with pytest.raises(RuntimeError, match="not been mapped"):
        made.results()
    assert os.listdir() == []


@pytest.mark.host
@pytest.mark.parametrize(
    ("error", "column", "item"),
    [
        (TypeError, 0, None),
        (ValueError, 0, "a\0b"),
        (UnicodeEncodeError, 0, "\ud800"),
        (OverflowError, 1, 2**40),
        (TypeError, 2, b"frozen"),
        (TypeError, 2, 5),
    ],
)
@pytest.mark.parametrize("row", [0, 7, 9])
def test_a_bad_item_is_named(error, column, item, row):
    batch = batchdev.Batch()
    batch.access(batch.column(), batch.column())
    batch.readinto(-1, batch.column())
    columns = [["/"] * 10, [0] * 10, [bytearray(1)] * 10]
    columns[column][row] = item
    with pytest.raises(error) as caught:
        batch.map(*columns)
    assert f"in row {row} of column {column}" in shown(caught.value)


@pytest.mark.host
def test_no_python_runs_for_each_row():
    batch = batchdev.Batch()
    batch.stat(batch.column())
    batch.pwrite(-1, batch.column(), batch.column())

    def lines_run(rows):
        events = []

        def trace(frame, event, arg):
            events.append(event)
            return trace

        previous = sys.gettrace()
        sys.settrace(trace)
        try:
            batch.map(["/"] * rows, [b"x"] * rows, range(rows), check=False)
        finally:
            sys.settrace(previous)
        return len(events)

    assert 0 < lines_run(5000) < lines_run(1) + 1000


def test_the_c_interface(backend, c_program):
    subprocess.run([c_program("library_map")], check=True)


@pytest.mark.host
def test_the_c_interface_under_sanitizers(c_program):
    subprocess.run([c_program("library_map", sanitized=True)], check=True)
