"""Time and memory grow with the work that was done."""

import errno
import os
import signal
import socket
import sys
import threading

import pytest

import batchdev
from tests.python.support import run_python

MIB = 1 << 20
UNDER_A_LIMIT = """
import os, resource, sys, batchdev
with open("/proc/self/statm") as statm:
    size = int(statm.read().split()[0]) * resource.getpagesize()
limits = resource.getrlimit(resource.RLIMIT_AS)
resource.setrlimit(resource.RLIMIT_AS, (size + (100 << 20), limits[1]))
batch = batchdev.Batch()
fd = batch.open(batch.column(), os.O_RDONLY)
data = batch.read(fd, 1 << 20)
batch.close(fd)
rows = int(sys.argv[2])
batch.map([sys.argv[1]] * rows)
assert list(data.results()) == [b"0123456789"] * rows

try:
    batch.map(["/dev/zero"] * 200)
except MemoryError:
    resource.setrlimit(resource.RLIMIT_AS, limits)
    read = sum(value > 0 for value in data.results().values)
    assert 40 < read < 100 and data.results()[read - 1] == bytes(1 << 20), read
    assert list(data.results().values[read:]) == [-(2**63)] * (200 - read)
    assert list(fd.results().values[read:]) == [-(2**63)] * (200 - read)
else:
    sys.exit("200 MiB fitted in 100")
"""


def calls_made(action):
    """A measure of time that no load on the machine can change."""
    count = 0

    def profile(*_):
        nonlocal count
        count += 1

    sys.setprofile(profile)
    try:
        action()
    finally:
        sys.setprofile(None)
    return count


def failed_chain(batch, length, fd):
    ops = [batch.lseek(fd, 0)]
    for _ in range(length):
        ops.append(batch.add(ops[-1], 1))
    return ops


@pytest.mark.host
@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize("mapped", [False, True])
def test_explaining_a_failed_chain_is_linear(mapped, order):
    def explain(op):
        if mapped:
            return op.results()[1]
        with pytest.raises(batchdev.NotRunError) as caught:
            op.result()
        return caught.value

    def cost(length):
        batch = batchdev.Batch()
        ops = failed_chain(batch, length, batch.column() if mapped else -1)
        batch.map([-1, -1], check=False) if mapped else batch.run(check=False)
        errors = []
        count = calls_made(lambda: errors.extend(map(explain, order(ops[1:]))))
        assert all("needs <Op 0: lseek>, which failed" in str(error) for error in errors)
        return count

    assert cost(800) < 5 * cost(200)


def test_each_run_and_each_row_has_its_own_cause(batch):
    def blame(fd):
        last = batch.add(batch.lseek(fd, 0), batch.close(-1))
        for _ in range(40):
            last = batch.add(last, 1)
        return last

    word = bytearray(b"\xff" * 8)
    with open("/dev/null") as null:
        last = blame(batch.load(word))
        for fd, culprit in ((-1, "lseek"), (null.fileno(), "close")):
            word[:] = fd.to_bytes(8, sys.byteorder, signed=True)
            batch.run(check=False)
            with pytest.raises(batchdev.NotRunError, match=culprit):
                last.result()
        last = blame(batch.column())
        batch.map([-1, null.fileno()], check=False)
    assert ["lseek" in str(error) for error in last.results()] == [True, False]


@pytest.mark.host
def test_a_long_chain_needs_no_deep_stack():
    code = """
import threading, batchdev
def main():
    batch = batchdev.Batch()
    last = batch.close(-1)
    for _ in range(100_000):
        last = batch.add(last, 1)
    batch.cleanup(last)
    batch.run(check=False)
    del batch
    try:
        last.result()
    except batchdev.NotRunError as error:
        print(error.__cause__.errno)
threading.stack_size(4 << 20)
threading.Thread(target=main).start()
"""
    done = run_python(code)
    assert (done.returncode, done.stdout) == (0, f"{errno.EBADF}\n"), done.stderr


def test_the_memory_of_a_mapped_read_follows_its_bytes(backend, sample):
    rows = 1000 if "BATCHDEV_GUEST" in os.environ else 100_000
    done = run_python(UNDER_A_LIMIT, sample, str(rows))
    assert (done.returncode, done.stderr) == (0, "")


def test_rows_that_take_turns_with_room_keep_their_own_bytes(batch, tmp_path):
    contents = [os.urandom(size) for size in (0, 9, MIB, 5000, MIB - 1, MIB + 1, 1)]
    paths = [tmp_path / str(number) for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    own = batch.buffer(300)
    fd = batch.open(batch.column(), os.O_RDONLY)
    data, tail = batch.read(fd, MIB), batch.pread(fd, MIB, 2)
    eighth = batch.load(data, 7, size=1)
    batch.preadinto(fd, own, 0)
    batch.close(fd)
    with open(tmp_path / "copy", "wb") as copy:
        batch.write(copy, data)
        errnos = batch.map([*paths, tmp_path / "missing"] * 3, check=False)
    assert list(errnos) == [errno.EINVAL, 0, 0, 0, 0, 0, errno.EINVAL, errno.ENOENT] * 3
    for start in range(0, 24, 8):
        assert data.results()[start : start + 7] == [each[:MIB] for each in contents]
        assert tail.results()[start : start + 7] == [each[2 : MIB + 2] for each in contents]
        assert eighth.results()[start + 1 : start + 6] == [each[7] for each in contents[1:6]]
    assert own.results() == b"".join(each[:300].ljust(300, b"\0") for each in [*contents, b""] * 3)
    assert (tmp_path / "copy").read_bytes() == b"".join(each[:MIB] for each in contents) * 3


def test_a_row_that_stores_less_than_it_returns(batch):
    left, right = socket.socketpair(type=socket.SOCK_DGRAM)
    with left, right:
        batch.send(left, batch.column())
        data = batch.recv(right, 256, socket.MSG_TRUNC)
        batch.read(-1, 8 * MIB)
        batch.map([b"a" * 1000, b"b", b"c" * 257, b"d"], check=False)
    assert list(data.results()) == [b"a" * 256, b"b", b"c" * 256, b"d"]


def test_a_row_that_stores_nothing_shows_no_other_row(batch):
    with socket.create_server(("127.0.0.1", 0)) as server:
        left, right = socket.create_connection(server.getsockname()), server.accept()[0]
    with left, right:
        batch.send(left, batch.column())
        data = batch.recv(right, 256, batch.column())
        batch.read(-1, 6 * MIB)
        # Over TCP, MSG_TRUNC drops the bytes and returns their number.
        sent = [b"x", b"secret" * 40, b"y" * 200, b"z"]
        batch.map(sent, [0, 0, socket.MSG_TRUNC, 0], check=False)
    assert list(data.results()) == [b"x", sent[1], bytes(200), b"z"]


def test_ctrl_c_keeps_what_was_read(batch, sample, on_signal):
    fd = batch.open(sample, os.O_RDONLY)
    data = batch.read(fd, 4 * MIB)
    batch.syscall("tgkill", os.getpid(), threading.get_native_id(), batch.column())
    batch.close(fd)
    with pytest.raises(KeyboardInterrupt):
        batch.map([0] * 5 + [signal.SIGINT] + [0] * 14)
    assert data.results()[:6] == [b"0123456789"] * 6
    assert list(data.results().values[6:]) == [-(2**63)] * 14
