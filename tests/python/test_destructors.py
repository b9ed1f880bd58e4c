"""Python drops an exception that a destructor raises, so none may run code that Ctrl-C can stop."""

import _thread
import gc
import inspect
import itertools
import linecache
import operator
import os
import sys
from contextlib import contextmanager

import pytest

import batchdev
from tests.jobs.support import make_files, open_descriptors
from tests.python.support import wait_until

pytestmark = pytest.mark.host


def started(iterator):
    next(iterator)
    return iterator


def used(owner, use):
    use(owner)
    return owner


def batch():
    made = batchdev.Batch()
    made.close(made.open("many/0", os.O_RDONLY))
    return made


def mapped():
    made = batchdev.Batch()
    data = made.read(made.column(), 16 << 20)  # so large that the rows share their room
    made.map([-1, -1], check=False)
    return data.results()


# Each makes an object that owns something. Iterators are left at their start, middle and end.
ITERATORS = {
    "scan": lambda: batchdev.scan("."),
    "walk": lambda: batchdev.walk("."),
    "walk bottom up": lambda: batchdev.walk(".", topdown=False),
    "iter_read": lambda: batchdev.iter_read(["many/0", "many/1"]),
}
OWNERS = {
    **ITERATORS,
    **{f"{name} started": lambda make=make: started(make()) for name, make in ITERATORS.items()},
    **{f"{name} ended": lambda make=make: used(make(), list) for name, make in ITERATORS.items()},
    "Sampler": lambda: used(batchdev.Sampler(["/proc/self/stat"] * 8), batchdev.Sampler.sample),
    "Batch": batch,
    "Batch run": lambda: used(batch(), batchdev.Batch.run),
    "Batch mapped": mapped,
    "Stats": lambda: batchdev.stat_many(["many"]),
    "write_many": lambda: batchdev.write_many([("new", bytearray(3))]),
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_files(2)
    # Hypothesis leaves one here.
    callbacks, gc.callbacks[:] = gc.callbacks[:], []
    yield
    gc.callbacks[:] = callbacks


@contextmanager
def tracing(trace):
    before = sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(before)


@pytest.mark.parametrize("name", OWNERS)
def test_collecting_runs_no_python(name):
    while gc.collect():
        pass
    lines, owners = [], [OWNERS[name]()]

    def trace(frame, event, _):
        if event == "line" and "contextlib" not in (path := frame.f_code.co_filename):
            lines.append(f"{path}: {linecache.getline(path, frame.f_lineno)}")
        return trace

    with tracing(trace):
        owners.clear()
        gc.collect()
    # Newer Pythons trace the `yield from` at which a generator is closed.
    ours = [line for line in lines if not line.startswith(__file__)]
    assert [line for line in ours if "yield from" not in line] == []


@pytest.mark.parametrize("name", OWNERS)
def test_ctrl_c_that_is_pending_outlasts_collecting(name):
    owners = [OWNERS[name]()]
    with pytest.raises(KeyboardInterrupt):
        # Called from C, so that no line of ours comes between the two.
        list(map(operator.methodcaller("__call__"), [_thread.interrupt_main, owners.clear]))


@pytest.mark.parametrize("name", OWNERS)
def test_ctrl_c_at_each_call_is_raised_and_leaks_nothing(name):
    def trace(frame, _event, _):
        # Closing a generator counts as a call, but looks for no signal.
        is_generator = frame.f_code.co_flags & inspect.CO_GENERATOR
        if not is_generator and "contextlib" not in frame.f_code.co_filename and not next(left):
            raise KeyboardInterrupt

    OWNERS[name]()
    descriptors, threads = open_descriptors(), len(os.listdir("/proc/self/task"))
    for calls in itertools.count():
        left = itertools.count(calls, -1)
        try:
            with tracing(trace):
                OWNERS[name]()
        except KeyboardInterrupt:
            continue
        assert next(left) >= 0, "it was swallowed"
        break
    gc.collect()
    assert open_descriptors() <= descriptors
    wait_until(lambda: len(os.listdir("/proc/self/task")) <= threads)
