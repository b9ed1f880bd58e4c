"""Threads that share objects. `make test-free-threaded` runs these with no GIL to order them."""

import contextlib
import gc
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier

import pytest

import batchdev

pytestmark = pytest.mark.host
THREADS = 4


def together(work):
    start = Barrier(THREADS)

    def begin(number):
        start.wait()
        return work(number)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(begin, range(THREADS)))


def test_each_op_that_threads_add_keeps_its_own_result(batch):
    added = together(lambda number: [batch.add(number << 32, i) for i in range(10_000)])
    batch.run()
    for number, ops in enumerate(added):
        assert [op.result() for op in ops] == [(number << 32) + i for i in range(10_000)]


def test_a_batch_that_threads_grow_and_run_makes_each_call_once_a_run(batch, tmp_path):
    def work(number):
        runs = 0
        for _ in range(300):
            with contextlib.suppress(RuntimeError):
                batch.access(tmp_path, os.R_OK)
            with contextlib.suppress(RuntimeError):
                batch.run()
                runs += 1
        return runs

    with open(tmp_path / "log", "ab") as log:
        batch.write(log, b"x")
        runs = sum(together(work))
    assert 0 < runs == (tmp_path / "log").stat().st_size


def test_a_list_that_changes_under_a_map_or_a_job(backend, sample):
    paths = [str(sample)] * 100

    def work(number):
        batch = batchdev.Batch()
        size = batch.load(batch.stat(batch.column()), "st_size")
        for _ in range(200):
            if number == 0:
                for i in range(100):
                    paths[i] = os.fsdecode(bytes(sample))
            else:
                batch.map(paths)
                assert list(size.results()) == list(batchdev.stat_many(paths).st_size) == [10] * 100
                assert batchdev.read_many(paths) == [b"0123456789"] * 100

    together(work)


READERS = {
    "numbers": (lambda size, read, spare, rows: list(size.results()), [10] * 50),
    "bytes": (lambda size, read, spare, rows: list(read.results()), [b"0123456789"] * 50),
    "one_results": (lambda size, read, spare, rows: list(rows), [b"0123456789"] * 50),
    "values": (lambda size, read, spare, rows: {size.results().values[0] for _ in range(50)}, {10}),
    "buffer": (lambda size, read, spare, rows: {len(spare.results()) for _ in range(50)}, {400}),
}


@pytest.mark.parametrize(("reader", "expected"), READERS.values(), ids=READERS)
def test_threads_read_the_results_of_one_map(batch, sample, reader, expected):
    with open(sample, "rb") as file:
        size = batch.load(batch.stat(batch.column()), "st_size")
        read, spare = batch.pread(file, 16, 0), batch.buffer(8)
        # A miscount shows soonest on memory that is new.
        for _ in range(30):
            batch.map([sample] * 50)
            read_all = partial(reader, size, read, spare, read.results())
            assert all(together(lambda _, f=read_all: all(f() == expected for _ in range(100))))


@pytest.mark.skipif("t" not in sys.abiflags, reason="the GIL guards the count")
def test_no_view_is_derived_from_one_that_threads_may_share(batch, tmp_path):
    """With no GIL, Python can miscount those, and then releases them all."""
    view = memoryview(bytearray(16 << 20))
    (shared,) = gc.get_referents(view)
    counts = {sys.getrefcount(shared)}
    batch.readinto(0, view)
    sys.setprofile(lambda *_: counts.add(sys.getrefcount(shared)))
    try:
        batchdev.write_many([(tmp_path / "file", view)])
        batchdev.send_many([], view)
    finally:
        sys.setprofile(None)
    assert len(counts) == 1
