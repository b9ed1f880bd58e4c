"""Choosing a backend, and learning what a run did."""

import asyncio
import contextvars
import os
import threading
from pathlib import Path

import pytest

import batchdev
from tests.conftest import DEVICE
from tests.python.support import run_python

# The filter gives ioctl the action in place of ON_IOCTL, and allows all else.
UNDER_SECCOMP = """
import ctypes, os, struct, warnings, batchdev
assert batchdev.backend()  # The device is open before the filter comes.
ioctl = {"x86_64": 16, "aarch64": 29}[os.uname().machine]
rules = (0x20, 0, 0, 0), (0x15, 0, 1, ioctl), (6, 0, 0, ON_IOCTL), (6, 0, 0, 0x7FFF0000)
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
assert ctypes.CDLL(None).prctl(22, 2, struct.pack("HP", 4, ctypes.addressof(code)), 0, 0) == 0
batch = batchdev.Batch()
ops = [batch.syscall("getpid") for _ in range(50)]
for backend in ("auto", "ring", "write"):
    with warnings.catch_warnings(record=True) as caught, batchdev.Report() as report:
        warnings.simplefilter("always")
        batch.run(backend=backend)
    found = [(w.category.__name__, w.filename, "seccomp" in str(w.message)) for w in caught]
    print(report.calls, report.backend, report.reason, *found)
"""
SUBINTERPRETER = """
import _testcapi
def main():
    import batchdev
    print("works" if batchdev.read_many(["/proc/version"])[0] else "", flush=True)
def other():
    _testcapi.run_in_subinterp('''
try:
    import batchdev
except ImportError as error:
    print("refused", "subinterpreters" in str(error), flush=True)
''')
"""


def getpids(count):
    batch = batchdev.Batch()
    return batch, [batch.syscall("getpid") for _ in range(count)]


def driver_calls():
    for info in Path("/proc/self/fdinfo").iterdir():
        if os.path.realpath(f"/proc/self/fd/{info.name}") == str(DEVICE):
            return int(dict(line.split(":") for line in info.read_text().splitlines())["calls"])
    return 0


def test_reports_add_up_nest_and_agree_with_the_driver(backend, sample):
    batch, _ = getpids(50)
    before = driver_calls()
    with batchdev.Report() as outer:
        batch.run()
        with batchdev.Report() as inner:
            batch.run()
    assert driver_calls() - before == (0 if backend == "emulator" else 100)
    batch.run()
    assert (outer.calls, inner.calls, inner.backend) == (100, 50, backend)
    if backend == "emulator":
        assert (inner.crossings, inner.reason) == (50, "chosen")
    else:
        assert (inner.crossings < 25, inner.reason) == (True, None)
    with batchdev.Report() as job:
        batchdev.stat_many([sample] * 20)
    assert (job.calls, job.backend) == (20, backend)


def test_a_report_leaves_out_other_contexts(backend):
    batch, ops = getpids(1)
    with batchdev.Report() as report:
        thread = threading.Thread(target=contextvars.Context().run, args=[batch.run])
        thread.start()
        thread.join()
    assert (ops[0].ran, report.calls, report.backend) == (True, 0, None)


@pytest.mark.host
def test_threads_that_share_a_report_lose_no_count():
    def work():
        batch, _ = getpids(1)
        for _ in range(5000):
            batch.run()

    with batchdev.Report() as report:
        contexts = [contextvars.copy_context() for _ in range(4)]
    threads = [threading.Thread(target=context.run, args=[work]) for context in contexts]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert report.calls == 20000


def test_the_environment_is_read_at_each_run(monkeypatch):
    batch, _ = getpids(1)
    monkeypatch.setenv("BATCHDEV_BACKEND", "fast")
    for use in (batch.run, batchdev.backend):
        with pytest.raises(ValueError, match=r"BATCHDEV_BACKEND.*'fast'"):
            use()
    monkeypatch.setenv("BATCHDEV_BACKEND", "")
    with batchdev.Report() as report:
        batch.run()
    assert (report.backend, report.reason) == ("emulator", "small-batch")


@pytest.mark.host
@pytest.mark.skipif(DEVICE.exists(), reason="this machine has the driver")
@pytest.mark.parametrize("name", ["ring", "write"])
def test_a_named_backend_that_cannot_be_used_is_an_error(name, monkeypatch):
    batch, ops = getpids(1)
    mapped = batchdev.Batch()
    mapped.close(mapped.column())
    monkeypatch.setenv("BATCHDEV_BACKEND", name)
    uses = batch.run, batchdev.backend, lambda: asyncio.run(batch.run_async())
    for use in (*uses, lambda: mapped.map([-1])):
        with pytest.raises(batchdev.BackendError, match=f"can't use the {name} backend: [A-Z/]"):
            use()
    assert not ops[0].ran


@pytest.mark.driver
def test_the_driver_runs_under_a_filter():
    done = run_python(UNDER_SECCOMP.replace("ON_IOCTL", "0x7FFF0000"))
    assert done.stdout.splitlines() == ["50 ring None"] * 2 + ["50 write None"], done.stderr


@pytest.mark.driver
def test_a_gated_backend_warns_if_it_was_named():
    done = run_python(UNDER_SECCOMP.replace("ON_IOCTL", "0x50001"))
    warned = "50 emulator seccomp ('RuntimeWarning', '<string>', True)"
    assert done.stdout.splitlines() == ["50 emulator seccomp", warned, warned], done.stderr


@pytest.mark.host
@pytest.mark.parametrize("order", ["main, other", "other, main"])
def test_a_subinterpreter_is_refused(order):
    pytest.importorskip("_testcapi")
    done = run_python(SUBINTERPRETER + f"for step in {order}: step()")
    assert done.returncode == 0, done.stderr
    assert sorted(done.stdout.splitlines()) == ["refused True", "works"], done.stderr
