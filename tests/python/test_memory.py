"""No typed method reaches outside its buffer, whatever the run computes."""

import errno
import gc
import mmap
import os
import socket

import pytest

import batchdev

OUT_OF_BOUNDS = (9, 2**32, 2**63 - 1, -1, -(2**63))


def errno_of(op):
    with pytest.raises(OSError) as caught:
        op.result()
    return caught.value.errno


def test_a_buffer_is_pinned_while_the_batch_lives(backend, pipe):
    batch, data = batchdev.Batch(), bytearray(b"abc")
    op = batch.write(pipe[1], data)
    batch.write(pipe[1], bytearray(b"def"))
    with pytest.raises(BufferError):
        data.clear()
    data[0:1] = b"A"
    gc.collect(0)
    batch.run()
    del batch
    data.clear()
    assert (op.result(), os.read(pipe[0], 9)) == (3, b"Abcdef")


def test_computed_sizes_and_offsets_stay_in_bounds(batch):
    memory = bytearray(b"." * 24)
    window = memoryview(memory)[8:16]
    fd = batch.open("/dev/zero", os.O_RDWR)
    refused = []
    for value in OUT_OF_BOUNDS:
        size = batch.add(value, 0)
        refused += [
            batch.readinto(fd, window, size),
            batch.read(fd, size, max_size=8),
            batch.write(fd, window, size),
            batch.store(window, 0, size, size=1),
            batch.load(window, size, size=1),
        ]
    refused.append(batch.store(window, 0, batch.add(1, 0)))
    allowed = [batch.read(fd, batch.add(size, 0), max_size=8) for size in (0, 8)]
    batch.store(window, ord("x"), batch.add(7, 0), size=1)
    batch.close(fd)
    with pytest.raises(OSError, match="bounds"):
        batch.run()
    assert {errno_of(op) for op in refused} == {errno.EINVAL}
    assert [op.result() for op in allowed] == [b"", bytes(8)]
    assert memory == b"." * 15 + b"x" + b"." * 8


def test_a_jump_handles_a_size_out_of_bounds(batch, pipe):
    write = batch.write(pipe[1], b"abc", size=batch.add(4, 0))
    batch.jump(write, failed=batchdev.END)
    after = batch.syscall("getpid")
    with pytest.raises(ValueError, match="clean up"):
        batch.cleanup(write)
    batch.run()
    assert (errno_of(write), after.ran) == (errno.EINVAL, False)


def test_a_truncated_datagram_is_not_overread(batch, pipe):
    left, right = socket.socketpair(type=socket.SOCK_DGRAM)
    with left, right:
        left.send(b"x" * 1000)
        data = batch.recv(right, 4, socket.MSG_TRUNC)
        copy = batch.write(pipe[1], data)
        batch.run(check=False)
    assert (data.result(), errno_of(copy)) == (b"xxxx", errno.EINVAL)


def test_bad_addresses_fail_instead_of_crashing(batch, sample):
    fd = batch.open(sample, os.O_RDONLY)
    longer_than_file = batch.mmap(fd, 4 * mmap.PAGESIZE)
    short = batch.mmap(fd, batch.add(4, 0))
    faults = [
        batch.load(longer_than_file, 2 * mmap.PAGESIZE),
        batch.store(longer_than_file, 1),
        batch.load(batch.add(8, 0)),
    ]
    refused = [batch.load(short), batch.store(short, 0, batch.add(2**63 - 1, 0))]
    for mapping in (longer_than_file, short):
        batch.munmap(mapping)
    batch.close(fd)
    batch.run(check=False)
    assert {errno_of(op) for op in faults} == {errno.EFAULT}
    assert {errno_of(op) for op in refused} == {errno.EINVAL}
