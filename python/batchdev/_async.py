"""Run batches on ring workers for asyncio.

A ring runs its batches in order, so one that blocks would hold up the rest. Each batch in flight
therefore has a ring and a worker to itself, and a few idle ones are kept for the next.
"""

import asyncio
import atexit
import errno
import os
import threading
from typing import Any, Protocol
from weakref import WeakValueDictionary

from . import _report, _run
from ._native import ffi, lib
from ._op import Op
from ._operands import Program

# A burst of quick batches shares this many workers. One that outlasts its turn counts as blocked,
# and lets the next batch start.
TURNS = 16
TURN_SECONDS = 0.01
POLL_MICROSECONDS = 20
# If the program closes a worker's descriptor under a batch, only looking shows the batch's end.
LOOK_SECONDS = 1

_workers: set["Worker"] = set()
_idle: dict[int, list["Worker"]] = {number: [] for number in _report.BACKEND_NAMES}
_turns: WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakValueDictionary()


class Batch(Protocol):
    """What a worker needs of a batch."""

    _program: Program
    _ops: list[Op[Any] | None]

    def _prepare_run(self) -> None: ...


class Worker:
    """A ring with its thread. It holds its batch, and so the buffers, until the ring is done."""

    def __init__(self, backend: int) -> None:
        self.backend = backend
        self.batch: Batch | None = None
        self.fd = -1
        self._handle = ffi.NULL
        self._ring = ffi.new("struct batchdev_ring **")
        self._reported = (0, 0)
        # At exit the main thread closes workers that a daemon thread's loop may be using.
        self._lock = threading.RLock()
        _workers.add(self)

    @property
    def is_open(self) -> bool:
        return bool(self._ring[0])

    def _open(self) -> None:
        error = lib.batchdev_ring_new(self._ring, 1, self.backend)
        if error == -errno.ENOSPC:
            raise _run.BackendError(-error, "too many batches are in flight for the driver's rings")
        if error:
            _run.probe(self.backend)
        _run.checked(error)
        ring = self._ring[0]
        _run.checked(lib.batchdev_ring_start_worker(ring, POLL_MICROSECONDS, lib.BATCHDEV_ANY_CPU))

    def start(self, batch: "Batch") -> None:
        with self._lock:
            if not self.is_open:
                self._open()
            # Asked for each time, since the program may have closed an idle worker's.
            self.fd = _run.checked(lib.batchdev_ring_fd(self._ring[0]))
            self._handle = ffi.cast("struct batchdev_batch *", batch._program.__enter__())
            self.batch = batch
            batch._prepare_run()
            batch._program.note_start(len(batch._ops))
            _run.checked(lib.batchdev_ring_queue(self._ring[0], self._handle, 0))

    def cancel(self) -> None:
        with self._lock:
            if self.is_open:
                lib.batchdev_ring_cancel(self._ring[0], self._handle)

    def reap(self) -> int | None:
        """What the run returned, or None if it has not ended."""
        completion = ffi.new("struct batchdev_completion *")
        error = None
        with self._lock:
            while self.is_open and lib.batchdev_ring_reap(self._ring[0], completion) > 0:
                error = completion.error
        return error

    def finish(self) -> Any:
        """Let the batch go after reap(), and return the report on its run."""
        counts = ffi.new("struct batchdev_report *")
        with self._lock:
            if self.is_open:
                lib.batchdev_ring_report(self._ring[0], counts)
                calls, crossings = self._reported
                self._reported = (counts.calls, counts.crossings)
                counts.calls -= calls
                counts.crossings -= crossings
            self._release_batch()
        return counts

    def close(self) -> None:
        """Stop the thread, abandoning the batch if it is still running."""
        with self._lock:
            ring, self._ring[0] = self._ring[0], ffi.NULL
            lib.batchdev_ring_free(ring)
            self._release_batch()
        _workers.discard(self)

    def _release_batch(self) -> None:
        batch, self.batch = self.batch, None
        if batch is not None:
            batch._program.__exit__()


class Turn:
    """One batch's share of the workers, which may be ended more than once."""

    def __init__(self, turns: asyncio.Semaphore) -> None:
        self._turns: asyncio.Semaphore | None = turns

    def end(self) -> None:
        turns, self._turns = self._turns, None
        if turns is not None:
            turns.release()


async def _completion(worker: Worker, ended: "asyncio.Future[int]", turn: Turn) -> bool:
    """Wait for the batch to end, however often the task is cancelled, and say if it was."""
    loop = asyncio.get_running_loop()
    timer: asyncio.TimerHandle

    def on_readable() -> None:
        if (error := worker.reap()) is not None:
            ended.set_result(error)

    def look() -> None:
        nonlocal timer
        timer = loop.call_later(LOOK_SECONDS, look)
        turn.end()
        on_readable()

    cancelled = False
    loop.add_reader(worker.fd, on_readable)
    timer = loop.call_later(TURN_SECONDS, look)
    try:
        while not ended.done():
            try:
                await asyncio.shield(ended)
            except asyncio.CancelledError:
                cancelled = True
                worker.cancel()
    finally:
        timer.cancel()
        # After a fork or at exit the descriptor is gone, and its number may be another's.
        if worker.is_open:
            loop.remove_reader(worker.fd)
    return cancelled


async def _run_on_worker(batch: "Batch", backend: int, turn: Turn) -> None:
    idle = _idle[backend]
    try:
        worker = idle.pop()
    except IndexError:
        worker = Worker(backend)
    ended: asyncio.Future[int] = asyncio.get_running_loop().create_future()
    try:
        worker.start(batch)
        cancelled = await _completion(worker, ended, turn)
        counts = worker.finish()
    except BaseException:
        worker.close()
        raise
    if worker.is_open and len(idle) < TURNS:
        idle.append(worker)
    else:
        worker.close()
    _report.record(counts)
    if cancelled:
        raise asyncio.CancelledError
    _run.checked(ended.result())
    _run.warn_if_gated(backend, counts.reason)


async def run(batch: "Batch", backend: int) -> None:
    loop = asyncio.get_running_loop()
    turns = _turns.get(loop) or _turns.setdefault(loop, asyncio.Semaphore(TURNS))
    await turns.acquire()
    turn = Turn(turns)
    try:
        await _run_on_worker(batch, backend, turn)
    finally:
        if not loop.is_closed():
            turn.end()


def _close_all() -> None:
    for idle in _idle.values():
        idle.clear()
    for worker in list(_workers):
        worker.close()


def _forget_parents_workers() -> None:
    for worker in _workers:
        worker._lock = threading.RLock()
    _close_all()


atexit.register(_close_all)
os.register_at_fork(after_in_child=_forget_parents_workers)
