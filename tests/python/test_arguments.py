"""A wrong argument raises at once, and leaves the batch as good as it was."""

import copy
import mmap
import os

import pytest

import batchdev
from batchdev import END, Batch


def foreign_op():
    return Batch().syscall("getpid")


def mapping(batch):
    return batch.mmap(-1, 4096, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)


def unmapped(batch):
    op = mapping(batch)
    batch.munmap(op)
    return op


def placed(batch):
    label = batch.label()
    batch.place(label)
    return label


MISTAKES = {
    TypeError: [
        lambda b: b.open(3, 0),
        lambda b: b.open(b.add(1, 1), 0),
        lambda b: b.open("x", "r"),
        lambda b: b.close(1.0),
        lambda b: b.close(None),
        lambda b: b.read("0", 1),
        lambda b: b.read(0, 1.0),
        lambda b: b.read(0, b.add(1, 1)),
        lambda b: b.write(1, "text"),
        lambda b: b.write(1, 5),
        lambda b: b.write(1, b.add(1, 1)),
        lambda b: b.write(None, b"x", size=b.add(5, 5)),
        lambda b: b.readinto(0, b"frozen"),
        lambda b: b.store(b"constant", 1),
        lambda b: b.store(id(b), 1),
        lambda b: b.store(b.add(id(b), 0), 1),
        lambda b: b.load(4096),
        lambda b: b.munmap(4096),
        lambda b: b.madvise(b.add(4096, 0), 0),
        lambda b: b.syscall(1.5),
        lambda b: b.syscall("getpid", 1.5),
        lambda b: b.syscall("getpid", *range(7)),
        lambda b: b.jump(b.add(1, 1)),
        lambda b: b.jump(b.add(1, 1), zero=3),
        lambda b: b.may_fail(0),
        lambda b: b.run(backend=1),
        lambda b: b.map(),
        copy.copy,
    ],
    ValueError: [
        lambda b: b.open("a\0b", 0),
        lambda b: b.stat(b"a\0b"),
        lambda b: b.syscall("chdir", "a\0b"),
        lambda b: b.read(0, -1),
        lambda b: b.read(0, 9, max_size=8),
        lambda b: b.write(1, b"abc", size=4),
        lambda b: b.load(b"abcd", 1, 4),
        lambda b: b.load(b"abcd", -1, 1),
        lambda b: b.load(b"abcd", 0, 3),
        lambda b: b.load(b"abcd", "st_size"),
        lambda b: b.store(bytearray(7), 0, b.add(0, 0)),
        lambda b: b.close(foreign_op()),
        lambda b: b.write(1, Batch().read(0, 1)),
        lambda b: b.write(1, b"x", size=foreign_op()),
        lambda b: b.load(Batch().buffer(8)),
        lambda b: b.close(Batch().column()),
        lambda b: b.cleanup(foreign_op()),
        lambda b: b.goto(Batch().label()),
        lambda b: b.syscall("no_such_call"),
        lambda b: b.syscall(-1),
        lambda b: b.syscall(0xFF01, 1, 1, 8),
        lambda b: b.place(END),
        lambda b: b.place(placed(b)),
        lambda b: b.goto(placed(b)),
        lambda b: b.mmap(-1, 4096, mmap.MAP_PRIVATE | 0x10),
        lambda b: b.munmap(unmapped(b)),
        lambda b: b.store(unmapped(b), 1),
        lambda b: b.readinto(0, unmapped(b)),
        lambda b: b.connect(0, ("name.invalid", 80)),
        lambda b: b.connect(0, "x" * 200),
        lambda b: b.run(backend="fast"),
    ],
    OverflowError: [
        lambda b: b.close(2**31),
        lambda b: b.open("x", 2**40),
        lambda b: b.mkdir("x", -1),
        lambda b: b.lseek(0, 2**63),
        lambda b: b.add(2**64, 0),
        lambda b: b.add(-(2**63) - 1, 0),
        lambda b: b.connect(0, ("127.0.0.1", 65536)),
    ],
    (MemoryError, OverflowError): [lambda b: b.read(0, 2**62), lambda b: b.read(0, 2**70)],
    (BufferError, TypeError): [lambda b: b.write(1, memoryview(b"strided")[::2])],
}


@pytest.mark.host
@pytest.mark.parametrize(
    ("error", "mistake"),
    [(error, mistake) for error, mistakes in MISTAKES.items() for mistake in mistakes],
)
def test_a_mistake_raises_and_does_no_harm(error, mistake):
    batch = Batch()
    before = batch.syscall("getpid")
    with pytest.raises(error):
        mistake(batch)
    assert not before.ran
    after = batch.syscall("getppid")
    batch.run()
    assert (before.result(), after.result()) == (os.getpid(), os.getppid())


def test_a_label_must_be_placed_before_the_run(batch):
    label, op = batch.label(), batch.syscall("getpid")
    batch.jump(op, positive=label)
    with pytest.raises(ValueError, match="never placed"):
        batch.run()
    with pytest.raises(batchdev.NotRunError):
        op.result()
    batch.place(label)
    batch.run()
    assert op.result() == os.getpid()
