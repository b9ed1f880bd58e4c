"""Gather the calls that one loop's tasks make, and keep any one from holding up the rest.

A flight runs its calls in order. One that is slow is halted, and at the next look the loop takes
back every call that it has not reached, and shares those among new flights.
"""

import asyncio
import contextlib
import os
import time
from collections import deque
from typing import Any
from weakref import WeakKeyDictionary

from . import _native
from ._flight import Call, Flight, Request

MOST_CALLS = 256
LOOK_SECONDS = 0.001
HALT_SECONDS = 0.002
# So that even a batch in which every call blocks comes apart in two steps.
SHARES = 16
# A halted flight that got through this many calls was not waiting, so threads would not help.
BRISK_CALLS = 32
# The most that a turn spends in starting flights, and in giving out results.
TURN_SECONDS = 0.001
# Each wakes a task, and the next turn runs them all.
RESULTS_A_TURN = MOST_CALLS

_GONE: Any = None
_gatherers: WeakKeyDictionary[asyncio.AbstractEventLoop, "Gatherer"] = WeakKeyDictionary()


class Gatherer:
    """It runs in the loop's thread, and has no reference that would keep the loop."""

    def __init__(self) -> None:
        self._gathered: list[Call] = []
        self._unstarted: deque[list[Call]] = deque()
        # The flights in which one call may be holding up another, or is cancelled.
        self._watched: set[Flight] = set()
        self._finished: deque[tuple[Call, object, int]] = deque()
        self._turn_is_due = False
        self._look_is_due = False
        self._is_inherited = False

    def add(self, call: Call) -> None:
        if len(self._gathered) == MOST_CALLS:
            self._unstarted.append(self._gathered)
            self._gathered = []
        self._gathered.append(call)
        if not self._turn_is_due:
            self._ask_for_turn()

    async def withdraw(self, call: Call) -> None:
        """Wait, however often the task is cancelled, until the call can have no more effect."""
        call.is_cancelled = True
        while call.flight is not None and not self._is_inherited:
            call.future = asyncio.get_running_loop().create_future()
            self._watch(call.flight)
            with contextlib.suppress(asyncio.CancelledError):
                await call.future
        call.owner = None

    def disown(self) -> None:
        """In a child of fork: these calls are the parent's to make."""
        self._is_inherited = True
        for calls in self._gathered, self._unstarted, self._watched, self._finished:
            calls.clear()

    def _ask_for_turn(self) -> None:
        self._turn_is_due = True
        asyncio.get_running_loop().call_soon(self._take_turn)

    def _take_turn(self) -> None:
        self._turn_is_due = False
        if self._gathered:
            self._unstarted.append(self._gathered)
            self._gathered = []
        self._go_on()

    def _go_on_unless_due(self) -> None:
        if not self._turn_is_due:
            self._go_on()

    def _go_on(self) -> None:
        try:
            deadline = time.monotonic() + TURN_SECONDS
            while self._unstarted:
                self._start(self._unstarted.popleft())
                if time.monotonic() > deadline:
                    break
            self._give_results()
        finally:
            # Even if a warning or Ctrl-C has cut this turn short.
            if (self._unstarted or self._finished) and not self._turn_is_due:
                self._ask_for_turn()

    def _start(self, calls: list[Call]) -> None:
        calls = [call for call in calls if not (call.is_cancelled or call.future.done())]
        if not calls:
            return
        try:
            flight = Flight(calls)
            for call in calls:
                call.flight = flight
            flight.start(self._on_end)
        except Exception as error:
            for call in calls:
                _conclude(call, type(error)(*error.args))
            return
        if not self._land(flight) and len(calls) > 1:
            self._watch(flight)

    def _on_end(self, flight: Flight) -> None:
        if self._is_inherited:
            return
        try:
            self._land(flight)
        finally:
            self._go_on_unless_due()

    def _land(self, flight: Flight) -> bool:
        """If its thread has ended, take all its calls and return True. It may be done again."""
        finished = _native.flight_finished(flight.handle)
        if finished is None:
            return False
        self._watched.discard(flight)
        if finished < len(flight.calls):
            self._take_back(flight, finished)
        self._hand_on(flight, finished)
        flight.report()
        return True

    def _hand_on(self, flight: Flight, end: int) -> None:
        """The thread is done with the calls before this one."""
        calls = flight.calls
        for index in range(flight.handed_on, min(end, len(calls))):
            call = calls[index]
            call.flight = None
            self._finished.append((call, flight.handle, index))
            # A neighbour that blocks keeps the flight, which should not keep this result.
            calls[index] = _GONE
            flight.handed_on = index + 1

    def _take_back(self, flight: Flight, first: int) -> None:
        """The flight will never begin its calls from this one on."""
        calls = flight.calls[first:]
        if not calls:
            return
        del flight.calls[first:]
        for call in calls:
            call.flight = None
            if call.is_cancelled:
                _conclude(call, None)
        size = len(calls) if first > BRISK_CALLS else -(-len(calls) // SHARES)
        self._unstarted.extendleft(calls[at : at + size] for at in range(0, len(calls), size))

    def _give_results(self) -> None:
        finished = self._finished
        deadline = time.monotonic() + TURN_SECONDS
        for _ in range(min(len(finished), RESULTS_A_TURN)):
            call, handle, index = finished.popleft()
            try:
                result = None if call.is_cancelled else _native.flight_result(handle, index)
            except MemoryError:
                result = MemoryError()
            if result is NotImplemented:
                finished.append((call, handle, index))
            else:
                _conclude(call, result)
            if time.monotonic() > deadline:
                break

    def _watch(self, flight: Flight) -> None:
        self._watched.add(flight)
        self._ask_for_look()

    def _ask_for_look(self) -> None:
        if not self._look_is_due:
            self._look_is_due = True
            asyncio.get_running_loop().call_later(LOOK_SECONDS, self._look)

    def _look(self) -> None:
        self._look_is_due = False
        if not self._watched:
            return
        self._ask_for_look()
        try:
            self._watched = {flight for flight in self._watched.copy() if self._attend(flight)}
        finally:
            self._go_on_unless_due()

    def _attend(self, flight: Flight) -> bool:
        """Take the flight's next step apart, and say whether it needs another look."""
        if self._land(flight):
            return False
        seen, flight.reached = flight.reached, _native.flight_reached(flight.handle)
        if not flight.is_halted:
            if not seen:
                # While its thread waits for a CPU, more threads would only wait too.
                flight.started_at = time.monotonic()
            elif time.monotonic() - flight.started_at >= HALT_SECONDS:
                _native.flight_halt(flight.handle)
                flight.is_halted = True
            return True
        self._take_back(flight, flight.reached)
        self._hand_on(flight, seen - 1)
        if len(flight.calls) - flight.handed_on != 1:
            return True
        # The thread has no other call now, so a signal can touch no other.
        if is_cancelled := flight.calls[-1].is_cancelled:
            flight.stop()
        return is_cancelled


def _conclude(call: Call, result: object) -> None:
    call.flight = call.owner = None
    if call.future.done():
        return
    if isinstance(result, Exception):
        call.future.set_exception(result)
    else:
        call.future.set_result(result)


async def make(request: Request, owner: object = None) -> Any:
    """Make the call in this turn's batch. The owner is kept for as long as a thread needs it."""
    loop = asyncio.get_running_loop()
    gatherer = _gatherers.get(loop)
    if gatherer is None:
        gatherer = _gatherers[loop] = Gatherer()
    call = Call(request, loop.create_future(), owner)
    del owner
    gatherer.add(call)
    try:
        return await call.future
    except asyncio.CancelledError:
        await gatherer.withdraw(call)
        raise
    finally:
        # An exception's traceback leads here, and the call's future to the exception.
        del call


def _disown_all() -> None:
    for gatherer in list(_gatherers.values()):
        gatherer.disown()
    _gatherers.clear()


os.register_at_fork(after_in_child=_disown_all)
