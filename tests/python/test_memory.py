"""No typed method reaches outside its buffer, whatever the run computes."""

import contextlib
import errno
import gc
import mmap
import os
import random
import socket

import pytest

import batchdev
from tests.python.support import run_python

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


def add_random_op(batch, choose, fd, ops, memories, labels):
    def number():
        return choose([*ops, *ops, 0, 1, 7, 8, 16, 4096, *OUT_OF_BOUNDS])

    def memory():
        return choose([*memories, *memories, *ops])

    def jump():
        labels.append(batch.label())
        batch.jump(choose(ops), **{choose(["failed", "zero", "positive"]): labels[-1]})

    accept_failed, size = choose([False, True]), choose([1, 2, 4, 8])
    return choose(
        [
            lambda: batch.add(number(), number(), accept_failed=accept_failed),
            lambda: batch.sub(number(), number()),
            lambda: batch.load(memory(), number(), size),
            lambda: batch.store(memory(), number(), number(), size, accept_failed=accept_failed),
            lambda: batch.preadinto(fd, memory(), 0, number()),
            lambda: batch.pread(fd, number(), 0, max_size=16),
            lambda: batch.pwrite(fd, memory(), 0, choose([None, number()])),
            lambda: batch.fstat(choose([fd, -1])),
            lambda: batch.mmap(fd, choose([*ops, 4096]), mmap.MAP_PRIVATE, choose([1, 3])),
            lambda: batch.munmap(choose(ops)),
            lambda: batch.cleanup(choose(ops)),
            lambda: labels and batch.place(labels.pop()),
            jump,
        ]
    )()


@pytest.mark.host
@pytest.mark.parametrize("seed", range(4))
def test_random_batches_touch_only_their_buffers(seed):
    choose = random.Random(seed).choice
    arena, changed = bytearray(b"." * 48), 0
    with open("/dev/zero", "r+b", buffering=0) as zero:
        for _ in range(250):
            batch, window = batchdev.Batch(), memoryview(arena)[16:32]
            window[:] = b"." * 16
            mapped = choose([False, True])
            ops, labels = [batch.add(batch.column() if mapped else 3, 0)], []
            memories = [window, batch.buffer(16), batch.column() if mapped else window]
            for _ in range(60):
                with contextlib.suppress(TypeError, ValueError, OverflowError):
                    op = add_random_op(batch, choose, zero, ops, memories, labels)
                    ops += [op] if isinstance(op, batchdev.Op) else []
            for label in labels:
                batch.place(label)
            for op in ops:
                with contextlib.suppress(TypeError, ValueError):
                    batch.munmap(op)
            if mapped:
                batch.map([3, -1, 17], [window, window[:3], window[13:]], check=False)
                assert {len(list(op.results())) for op in ops} == {3}
            else:
                batch.run(check=False)
                for op in ops:
                    with contextlib.suppress(OSError, batchdev.NotRunError):
                        op.result()
            assert arena[:16] == arena[32:] == b"." * 16
            changed += window != b"." * 16
    assert changed > 10


@pytest.mark.host
def test_a_batch_and_its_view_can_be_collected_together():
    """Before Python 3.13, collecting a memoryview that is still lent out crashes."""
    code = """
import gc, batchdev
for _ in range(20):
    view, batch = memoryview(bytearray(10))[1:], batchdev.Batch()
    batch.write(-1, view)
    cycle = [batch, view]
    cycle.append(cycle)
    del view, batch, cycle
    gc.collect()
"""
    done = run_python(code)
    assert (done.returncode, done.stderr) == (0, "")


def test_memory_stays_pinned_when_its_view_is_released(batch, pipe):
    memory = bytearray(b"abc")
    with memoryview(memory) as whole, whole[1:] as view:
        batch.write(pipe[1], view)
    with pytest.raises(BufferError):
        memory.clear()
    batch.run()
    assert os.read(pipe[0], 9) == b"bc"


@pytest.mark.parametrize(("error", "fd"), [(OSError, -1), (TypeError, None)])
def test_the_error_of_a_map_pins_no_item(batch, error, fd):
    data = batch.column()
    batch.write(-1, data)
    batch.close(batch.column())
    memory = bytearray(1)
    with pytest.raises(error) as caught:
        batch.map([memory], [fd])
    memory.clear()
    assert caught.value.__traceback__
