"""Queue one loop's calls, start threads for them, and give out the results.

A thread makes its batch of calls in order. A batch that is slow is halted, and at the next check
the loop takes back every call that it has not reached, and splits those among new threads.

The loop does its share in short steps, so that it stalls for under 10 ms. It wakes through
call_soon_threadsafe(), so there is no descriptor that the program could close.
"""

import asyncio
import contextlib
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from .. import _native
from .worker import Call, Worker

MOST_CALLS = 256
CHECK_SECONDS = 0.001
HALT_SECONDS = 0.002
# So that even a batch in which every call blocks comes apart in two steps.
PARTS = 16
# A halted batch that got through this many calls was not waiting, so threads would not help.
BRISK_CALLS = 32
# The most that a turn spends in starting threads, and in giving out results.
TURN_SECONDS = 0.001
# Waking the loop costs more than a few quick calls do, so it waits this long for those.
FEW = 8
WAIT_MICROSECONDS = 200
# Asking for a thread again, and signalling one again, back off to these.
LONGEST_PAUSE = 0.1
LONGEST_SIGNAL_PAUSE = 1

_GONE: Any = None


class Scheduler:
    """While no task awaits it, it has no reference that would keep its loop."""

    def __init__(self) -> None:
        self._gathered: list[Call] = []
        self._queue: deque[list[Call]] = deque()
        self._running: set[Worker] = set()
        # Those in which one call may be holding up another, or has just been cancelled.
        self._watched: set[Worker] = set()
        # Each with its thread and its index there.
        self._finished: deque[tuple[Call, object, int]] = deque()
        self._turn_is_due = False
        self._check_at = math.inf
        self._pause = CHECK_SECONDS
        # At exit, the main thread takes steps too.
        self._lock = threading.Lock()
        # In a child of fork, the calls are the parent's to make.
        self.is_inherited = False

    def add(self, call: Call) -> None:
        if callable(call.request):
            self._queue.append([call])
        else:
            if len(self._gathered) == MOST_CALLS:
                self._queue_gathered()
            self._gathered.append(call)
        if not self._turn_is_due:
            self._ask_for_turn()

    def cancel(self, call: Call) -> bool:
        """Drop the call, or have it interrupted. Returns whether a thread has it."""
        call.future = None
        if call.worker is None or self.is_inherited:
            call.owner = None
            return False
        if call.worker.is_alone:
            _native.thread_interrupt(call.worker.thread)
        self._watched.add(call.worker)
        with contextlib.suppress(RuntimeError):  # The coroutine was closed outside its loop.
            self._ask_for_check(CHECK_SECONDS)
        return True

    def step_at_exit(self, grace: float) -> list[Call]:
        """Do the loop's part, and stop what has run for `grace` seconds. Returns the calls left."""
        with self._lock:
            self._queue_gathered()
            while self._queue and self._start(may_wait=False):
                pass
            for worker in list(self._running):
                is_late = time.monotonic() - worker.started_at > grace
                if not self._collect(worker) and self._split(worker) and is_late:
                    call = worker.calls[-1]
                    if callable(call.request) or not call.changes:
                        # Its task is not told: a daemon thread would only print the failure.
                        call.future = None
                    _native.thread_interrupt(worker.thread)
            held = [worker.calls[worker.handed_on :] for worker in self._running]
            return [call for calls in (*held, *self._queue.copy()) for call in calls]

    def _queue_gathered(self) -> None:
        calls, self._gathered = self._gathered, []
        if calls:
            self._queue.append(calls)

    def _ask_for_turn(self) -> None:
        self._turn_is_due = True
        asyncio.get_running_loop().call_soon(self._step, self._begin_turn)

    def _ask_for_check(self, delay: float) -> None:
        if (due := time.monotonic() + delay) < self._check_at:
            asyncio.get_running_loop().call_later(delay, self._step, self._check, due)
            self._check_at = due

    def _step(self, event: Callable[..., object], *args: object) -> None:
        """Every callback from the loop: take in the event, then do a bounded amount of work."""
        if self.is_inherited:
            return
        is_refused = False
        with self._lock:
            try:
                event(*args)
                if self._turn_is_due:
                    return
                deadline = time.monotonic() + TURN_SECONDS
                while self._queue and not is_refused and time.monotonic() < deadline:
                    is_refused = not self._start(may_wait=True)
                self._give_results()
            finally:
                # Even if a warning or Ctrl-C has cut this short.
                if (self._finished or (self._queue and not is_refused)) and not self._turn_is_due:
                    self._ask_for_turn()
                if self._watched or is_refused:
                    self._ask_for_check(CHECK_SECONDS if self._watched else self._pause)

    def _begin_turn(self) -> None:
        self._turn_is_due = False
        self._queue_gathered()

    def _start(self, may_wait: bool) -> bool:
        """Start the first batch in the queue. Returns False if it must wait for a thread."""
        calls = [call for call in self._queue.popleft() if call.future and not call.future.done()]
        if not calls or not (future := calls[0].future):
            return True
        try:
            worker = Worker(calls)
        except Exception as error:
            self._finished.extend((call, error, 0) for call in calls)
            return True
        if worker.thread is None:
            self._queue.appendleft(calls)
            return False
        loop = future.get_loop()

        def tell_loop() -> None:
            with contextlib.suppress(RuntimeError):  # The loop has been closed.
                loop.call_soon_threadsafe(self._step, self._collect, worker)

        is_quick = len(calls) <= FEW and len(self._running) < FEW and not self._queue
        wait = WAIT_MICROSECONDS if may_wait and is_quick else 0
        self._running.add(worker)
        if not worker.is_alone:
            self._watched.add(worker)
        for call in calls:
            call.worker = worker
        try:
            return _native.thread_start(worker.thread, tell_loop, wait)
        except RuntimeError as error:
            self._finished.extend((call, error, 0) for call in calls)
            del calls[:]
            return True
        finally:
            self._collect(worker)

    def _collect(self, worker: Worker) -> bool:
        """If its thread is not running, take all its calls and return True."""
        finished = _native.thread_finished(worker.thread)
        if finished is None:
            return False
        self._take_back(worker, finished)
        self._hand_on(worker, finished)
        self._running.discard(worker)
        self._watched.discard(worker)
        if finished:
            self._pause = CHECK_SECONDS
        worker.report()
        return True

    def _hand_on(self, worker: Worker, end: int) -> None:
        """The thread is done with the calls before this one."""
        calls = worker.calls
        for index in range(worker.handed_on, min(end, len(calls))):
            call = calls[index]
            call.worker = None
            self._finished.append((call, worker.thread, index))
            # A neighbour that blocks keeps the worker, which should not keep this result.
            calls[index] = _GONE
            worker.handed_on = index + 1

    def _take_back(self, worker: Worker, first: int) -> None:
        """The thread will never begin its calls from this one on."""
        calls = worker.calls[first:]
        if not calls:
            return
        del worker.calls[first:]
        for call in calls:
            call.worker = None
            if call.future is None:
                self._finished.append((call, None, 0))
        size = -(-len(calls) // PARTS) if 0 < first <= BRISK_CALLS else len(calls)
        self._queue.extendleft(calls[at : at + size] for at in range(0, len(calls), size))

    def _give_results(self) -> None:
        finished = self._finished
        deadline = time.monotonic() + TURN_SECONDS
        # Each wakes a task, and the next turn runs them all.
        for _ in range(min(len(finished), MOST_CALLS)):
            call, source, index = finished.popleft()
            future = call.future
            if future is None or future.done():
                if call.ended and not call.ended.done():
                    call.ended.set_result(None)
            elif isinstance(source, Exception):
                future.set_exception(type(source)(*source.args))
            elif (result := _native.thread_result(source, index)) is NotImplemented:
                finished.append((call, source, index))
            elif not isinstance(result, Exception):
                future.set_result(result)
            elif isinstance(result, OSError) and call.should_retry(result):
                self.add(call)
                continue
            else:
                future.set_exception(result)
            call.owner = None
            if time.monotonic() > deadline:
                break

    def _check(self, due: float) -> None:
        if due != self._check_at:
            return
        self._check_at = math.inf
        self._pause = min(2 * self._pause, LONGEST_PAUSE)
        for worker in list(self._watched):
            if not self._collect(worker) and self._split(worker):
                self._watched.discard(worker)
                if worker.calls[-1].future is None:
                    _interrupt(worker)

    def _split(self, worker: Worker) -> bool:
        """Take the next step in leaving the thread only one call. Returns whether that is done."""
        if worker.is_alone:
            return True
        seen, was_halted = worker.reached, worker.is_halted
        if not seen:
            # While its thread waits for a CPU, more threads would only wait too.
            worker.started_at = time.monotonic()
        elif time.monotonic() - worker.started_at >= HALT_SECONDS:
            worker.is_halted = True
        worker.reached = _native.thread_reached(worker.thread, worker.is_halted)
        # Not at once: by the next check, a batch that is only long has ended by itself.
        if was_halted:
            self._take_back(worker, worker.reached)
            self._hand_on(worker, seen - 1)
            worker.is_alone = len(worker.calls) - worker.handed_on == 1
        return worker.is_alone


def _interrupt(worker: Worker, pause: float = CHECK_SECONDS) -> None:
    """A signal that lands just before a call blocks is lost, so signals keep coming."""
    if _native.thread_interrupt(worker.thread):
        longer = min(2 * pause, LONGEST_SIGNAL_PAUSE)
        asyncio.get_running_loop().call_later(pause, _interrupt, worker, longer)
