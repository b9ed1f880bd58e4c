"""References, failures, jumps and in-line ops."""

import errno
import os
import struct

import pytest

import batchdev
from batchdev import END, NotRunError

pytestmark = pytest.mark.usefixtures("no_leaks")


def test_the_first_failure_is_raised_once_the_batch_has_ended(batch, tmp_path):
    fd = batch.open(tmp_path / "missing", os.O_RDONLY)
    data = batch.read(fd, 10)
    size = batch.add(data, 1)
    batch.close(-1)
    batch.mkdir(tmp_path / "made")
    with pytest.raises(NotRunError, match="has not run"):
        fd.result()
    with pytest.raises(FileNotFoundError) as caught:
        batch.run()
    assert caught.value.filename == str(tmp_path / "missing")
    assert (tmp_path / "made").is_dir()
    for op in (data, size):
        with pytest.raises(NotRunError, match=r"open.*No such file") as not_run:
            op.result()
        assert isinstance(not_run.value.__cause__, FileNotFoundError)


def test_unchecked_failures_are_left_to_result(batch, tmp_path):
    fd = batch.open(tmp_path, os.O_RDONLY)
    data = batch.read(fd, 10)
    closed = batch.close(fd)
    batch.run(check=False)
    with pytest.raises(IsADirectoryError):
        data.result()
    assert closed.ran


@pytest.mark.parametrize(("value", "taken"), [(-2, 0), (0, 1), (7, 2)])
def test_each_outcome_takes_its_own_jump(batch, value, taken):
    labels = [batch.label() for _ in range(3)]
    test = batch.sub(value, 0)
    batch.jump(test, failed=labels[0], zero=labels[1], positive=labels[2])
    never = batch.syscall("getpid")
    branches = []
    for label in labels:
        batch.place(label)
        branches.append(batch.syscall("getpid"))
        batch.goto(END)
    batch.run()
    assert test.result() == value
    assert [op.ran for op in branches] == [index == taken for index in range(3)]
    with pytest.raises(NotRunError, match="jumped over"):
        never.result()


def test_handled_failures_are_not_raised(batch):
    tolerated = batch.close(-1)
    batch.may_fail(tolerated)
    code = batch.add(tolerated, 0, accept_failed=True)
    batch.jump(batch.close(-1), failed=END)
    after = batch.close(-1)
    batch.run()
    assert (code.result(), after.ran) == (-errno.EBADF, False)


def test_loads_stores_and_arithmetic(batch):
    memory = bytearray(16)
    batch.store(memory, 2**64 - 2)
    batch.store(memory, batch.and_(0x1234, 0xFF0), batch.add(5, 5), size=2)
    loads = [batch.load(memory, 0, size) for size in (1, 2, 4, 8)]
    wrapped = batch.add(2**63 - 1, 1)
    batch.run()
    assert memory == struct.pack("=qxxH4x", -2, 0x230)
    assert [op.result() for op in loads] == [struct.unpack_from(f, memory)[0] for f in "BHIq"]
    assert wrapped.result() == -(2**63)


def test_data_of_a_failed_op_is_not_used(batch, pipe):
    status = batch.fstat(-1)
    users = [
        batch.load(status, "st_size"),
        batch.write(pipe[1], status),
        batch.write(pipe[1], batch.read(-1, 8)),
        batch.write(pipe[1], batch.read(-1, 8), size=2),
        batch.load(batch.read(-1, 8)),
    ]
    batch.run(check=False)
    for op in users:
        with pytest.raises(NotRunError, match="Bad file"):
            op.result()


def test_a_batch_can_grow_between_runs_and_past_one_crossing(batch):
    batch.run()
    total = batch.add(0, 0)
    batch.run()
    for _ in range(1100):
        total = batch.add(total, 1)
    assert not total.ran
    batch.run()
    assert total.result() == 1100


def test_ops_outlive_their_batch(backend, sample):
    batch = batchdev.Batch()
    status = batch.stat(sample)
    batch.run()
    del batch
    assert status.result() == sample.stat()
