"""Ctrl-C, other signals, threads and fork."""

import _thread
import os
import signal
import struct
import threading

import pytest

import batchdev
from tests.python.support import (
    add_signal,
    is_in_pipe_read,
    once_blocked,
    signal_main_thread,
    wait_until,
)

pytestmark = pytest.mark.usefixtures("no_leaks", "on_signal")


def test_ctrl_c_ends_a_blocked_batch_and_cleans_up(batch, sample, pipe, tmp_path):
    fd = batch.open(sample, os.O_RDONLY)
    data = batch.read(fd, 4)
    blocked = batch.read(pipe[0], 1)
    skipped = batch.mkdir(tmp_path / "made")
    batch.cleanup(batch.unlink(sample))
    batch.close(fd)
    with pytest.raises(KeyboardInterrupt), once_blocked(lambda: signal_main_thread(signal.SIGINT)):
        batch.run()
    assert (data.result(), blocked.ran, skipped.ran) == (b"0123", False, False)
    assert not sample.exists()

    sample.write_bytes(b"again")
    os.write(pipe[1], b"x")
    batch.run()
    assert (data.result(), blocked.result()) == (b"agai", b"x")


def test_ctrl_c_between_ops_is_seen_before_the_next_one_blocks(batch, pipe):
    add_signal(batch, signal.SIGINT)
    blocked = batch.read(pipe[0], 1)
    with pytest.raises(KeyboardInterrupt):
        batch.run()
    with pytest.raises(batchdev.NotRunError, match="stopped before its end"):
        blocked.result()


def test_a_long_run_looks_for_handlers_that_are_due(batch, pipe):
    batch.read(pipe[0], 1)
    batch.syscall("nanosleep", struct.pack("qq", 0, 70_000_000), None)
    last = [batch.add(0, 0) for _ in range(1100)][-1]

    def interrupt_without_a_signal():
        _thread.interrupt_main()
        os.write(pipe[1], b"x")

    with pytest.raises(KeyboardInterrupt), once_blocked(interrupt_without_a_signal):
        batch.run()
    assert not last.ran


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGINT])
def test_typed_calls_go_on_after_a_handler_returns(batch, pipe, on_signal, number):
    on_signal(number, lambda *_: os.write(pipe[1], b"from the handler"))
    data = batch.read(pipe[0], 99)
    with once_blocked(lambda: signal_main_thread(number)):
        batch.run()
    assert data.result() == b"from the handler"


def test_syscall_reports_eintr(batch, pipe, on_signal):
    on_signal(signal.SIGUSR1, lambda *_: None)
    batch.syscall("read", pipe[0], bytearray(1), 1)
    after = batch.syscall("getpid")
    with pytest.raises(InterruptedError), once_blocked(lambda: signal_main_thread(signal.SIGUSR1)):
        batch.run()
    assert after.ran


def test_a_handler_that_is_set_during_a_run_stays(batch, on_signal):
    on_signal(signal.SIGINT, lambda *_: signal.signal(signal.SIGINT, signal.SIG_IGN))
    add_signal(batch, signal.SIGINT)
    batch.syscall("getpid")
    batch.run()
    with open("/proc/self/status") as status:
        ignored = next(int(line.split()[1], 16) for line in status if line.startswith("SigIgn"))
    assert ignored & 1 << signal.SIGINT - 1


@pytest.mark.parametrize("intruder", ["handler", "thread"])
def test_a_running_batch_refuses_any_other_use(batch, pipe, on_signal, intruder):
    data = batch.read(pipe[0], 1)
    uses = [
        batch.run,
        batch.label,
        batch.column,
        data.result,
        lambda: batch.close(data),
        lambda: batch.may_fail(data),
        lambda: batch.jump(data, zero=batchdev.END),
    ]
    refused = []

    def intrude(*_):
        for use in uses:
            try:
                use()
            except RuntimeError as error:
                refused.append(str(error))
        other = batchdev.Batch()
        other.write(pipe[1], b"x")
        other.run()

    on_signal(signal.SIGUSR1, intrude)
    with once_blocked(
        intrude if intruder == "thread" else lambda: signal_main_thread(signal.SIGUSR1)
    ):
        batch.run()
    assert refused == ["the batch is running"] * len(uses)
    assert data.result() == b"x"


@pytest.mark.host
def test_threads_that_fight_over_one_batch_do_no_harm(batch, sample):
    sizes = []

    def fight():
        for turn in range(300):
            try:
                size = batch.load(batch.stat(sample), "st_size")
                batch.load(bytearray(11), size, size=1)
                if turn % 10 == 0:
                    batch.run()
                sizes.append(size)
            except RuntimeError:
                os.sched_yield()

    threads = [threading.Thread(target=fight) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    batch.run()
    assert {size.result() for size in sizes} == {10}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_batch_runs_in_a_forked_child(batch):
    pid = batch.syscall("getpid")
    batch.run()
    assert passes_in_child(lambda: batch.run() or pid.result() == os.getpid())
    assert pid.result() == os.getpid()


def passes_in_child(check):
    child, passed = os.fork(), False
    if not child:
        try:
            passed = check()
        finally:
            os._exit(not passed)
    return os.waitpid(child, 0) == (child, 0)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("mapped", [False, True])
def test_a_fork_frees_the_batch_that_another_thread_runs(batch, pipe, mapped):
    batch.read(batch.column() if mapped else pipe[0], 1)
    pid = batch.syscall("getpid")

    def run():
        batch.map([pipe[0]]) if mapped else batch.run()
        return (pid.results()[0] if mapped else pid.result()) == os.getpid()

    def run_on_a_pipe_of_its_own():
        reader, writer = os.pipe()
        os.dup2(reader, pipe[0])
        os.write(writer, b"x")
        return run()

    thread = threading.Thread(target=run)
    thread.start()
    wait_until(lambda: is_in_pipe_read(thread.native_id))
    passed = passes_in_child(run_on_a_pipe_of_its_own)
    os.write(pipe[1], b"x")
    thread.join()
    assert passed


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_in_a_handler_leaves_its_own_batch_running(batch, on_signal):
    def is_refused():
        with pytest.raises(RuntimeError, match="running"):
            batch.label()
        return True

    found = []
    on_signal(signal.SIGINT, lambda *_: found.append(passes_in_child(is_refused)))
    add_signal(batch, signal.SIGINT)
    batch.syscall("getpid")
    batch.run()
    assert found == [True]
