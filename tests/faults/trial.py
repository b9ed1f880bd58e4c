"""Run a job in a child, with at most one fault."""

import ctypes
import errno
import os
import pickle
import signal
import traceback
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from .calls import COUNT_AT, FLUSHES, KILL, NAMES, SHORT, WRITES, Call

TRACER = Path(__file__).resolve().parents[2] / "build/tests/tracer.so"
AT_CALL, AT_PAUSE = -1, -2
HANG_SECONDS = 60
# Less than any file holds, and no multiple of a block.
SHORT_COUNT = 3001


class Stop(ctypes.Structure):
    _fields_ = (
        ("thread", ctypes.c_int64),
        ("number", ctypes.c_int64),
        ("args", ctypes.c_int64 * 6),
    )


class Fault(NamedTuple):
    """A call is known by its file, not by its place in the run, which threads would change."""

    kind: str
    call: str
    path: str
    nth: int

    def __str__(self):
        return f"{self.kind} at {self.call} #{self.nth} of {self.path}"

    @property
    def errno(self):
        return getattr(errno, self.kind.rstrip("+"), None)


class Outcome(NamedTuple):
    answer: Any = None
    # What was raised: its errno if it is an OSError, or else its text.
    error: int | str | None = None
    done: list[int] | None = None
    leaked: int = 0
    killed: bool = False


class Child:
    """A process that runs the job whenever it is resumed. Forking costs more than a trial does."""

    def __init__(self, job):
        self.tracer = ctypes.CDLL(TRACER)
        self.pid, self._job, self._report = None, job, os.memfd_create("outcome")

    def start(self):
        self.pid = os.fork()
        if not self.pid:
            try:
                self.tracer.tracer_submit()
                while True:
                    self._run_once()
            finally:
                traceback.print_exc()
                os._exit(1)
        self.tracer.tracer_begin(self.pid)
        assert self.tracer.tracer_next(None) == AT_PAUSE

    def _run_once(self):
        signal.alarm(HANG_SECONDS)
        signal.raise_signal(signal.SIGUSR1)
        try:
            outcome = Outcome(self._job())
            signal.raise_signal(signal.SIGUSR1)
        except Exception as error:
            # Descriptors are counted while the traceback still holds all that it refers to.
            signal.raise_signal(signal.SIGUSR1)
            number = getattr(error, "errno", None)
            outcome = Outcome(None, number or repr(error), getattr(error, "done", None))
        os.pwrite(self._report, pickle.dumps(outcome), 0)

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.pid}/fd"))

    def outcome(self):
        assert self.tracer.tracer_next(None) == AT_PAUSE
        return pickle.loads(os.pread(self._report, os.fstat(self._report).st_size, 0))

    def end(self):
        if self.pid:
            os.kill(self.pid, signal.SIGKILL)
            while self.tracer.tracer_next(None) == AT_PAUSE:
                pass
            self.pid = None


class Trial:
    """With no fault, `possible` lists all that the job could meet."""

    def __init__(self, child, fault=None):
        self.possible, self.threads, self.was_met = [], set(), False
        self._child, self._tracer, self._fault = child, child.tracer, fault
        self._stop, self._counts, self._dirty = Stop(), Counter(), set()
        if not child.pid:
            child.start()
        held = child.descriptors()
        status = self._follow()
        if status == AT_PAUSE:
            leaked = child.descriptors() - held
            self.outcome = child.outcome()._replace(leaked=leaked)
            return
        child.pid = None
        if self.was_met and fault.kind == KILL:
            self.outcome = Outcome(killed=True)
        else:
            self.outcome = Outcome(error=f"exit code {os.waitstatus_to_exitcode(status)}")

    def _follow(self):
        stop, fault = self._stop, self._fault
        while (status := self._tracer.tracer_next(ctypes.byref(stop))) == AT_CALL:
            name = NAMES.get(stop.number)
            assert name, f"calls.py lacks system call {stop.number}"
            # Until the fault, most calls need no closer look.
            matters = not fault or self.was_met or name in (fault.call, *WRITES, *FLUSHES)
            if Call.can_fail(name) and matters:
                self._meet(Call(stop.thread, name, stop.args))
            if self.was_met and not fault.kind.endswith("+"):
                return self._tracer.tracer_next(None)
        return status

    def _meet(self, call):
        has_data = call.name in WRITES + FLUSHES and call.path.startswith(".")
        inode = os.stat(call.link).st_ino if has_data else None
        kinds = call.faults(inode in self._dirty)
        self._counts[call.name, call.path] += 1
        place = call.name, call.path, self._counts[call.name, call.path]
        if not self._fault:
            self.possible += [Fault(kind, *place) for kind in kinds]
            self.threads.add(call.thread)
        elif self._fault.kind in kinds and (self.was_met or place == self._fault[1:]):
            self.was_met = True
            self._inject(call, inode in self._dirty)
            if call.name in WRITES:
                return
        if call.name in FLUSHES:
            self._dirty.discard(inode)
        elif has_data:
            self._dirty.add(inode)

    def _inject(self, call, is_dirty):
        fault = self._fault
        if fault.kind == KILL:
            os.kill(self._child.pid, signal.SIGKILL)
        elif fault.kind == SHORT:
            position = COUNT_AT[call.name]
            count = ctypes.c_int64(min(call.args[position], SHORT_COUNT))
            self._tracer.tracer_shorten(ctypes.byref(self._stop), position, count)
        else:
            # A flush fails because data has not arrived. Only an fsync can be asked again.
            if (
                is_dirty
                and call.name in FLUSHES
                and (call.name == "close" or fault.kind != "EINTR")
            ):
                os.truncate(call.link, os.path.getsize(call.link) // 2)
            self._tracer.tracer_fail(fault.errno, call.name == "close")
