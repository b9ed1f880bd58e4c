"""An iterator that raises: a loop would have done the items before that, and so does a job."""

import os
import socket

import pytest

import batchdev
from batchdev._core.inputs import INPUT_BATCH_ITEMS
from tests.jobs.support import make_files, meanwhile, read, write


class BrokenError(Exception):
    pass


def then_raise(items, error=BrokenError):
    yield from items
    raise error


@pytest.mark.parametrize("atomic", [False, True])
def test_write(backend, atomic):
    with pytest.raises(BrokenError):
        batchdev.write_many(then_raise([("a", b"1"), ("b", b"2")]), atomic=atomic)
    assert {name: read(name) for name in os.listdir()} == {"a": b"1", "b": b"2"}


@pytest.mark.parametrize("return_exceptions", [False, True])
def test_unlink(backend, return_exceptions):
    with pytest.raises(BrokenError):
        batchdev.unlink_many(then_raise(make_files(3)), return_exceptions=return_exceptions)
    assert os.listdir("many") == []


def test_send(backend):
    sender, receiver = socket.socketpair()
    with sender, receiver:
        with pytest.raises(BrokenError):
            batchdev.send_many(then_raise([sender, sender]), b"x")
        assert receiver.recv(9, socket.MSG_DONTWAIT) == b"xx"


def test_read_drains_what_it_was_given(backend):
    os.mkfifo("fifo")
    with meanwhile(lambda: write("fifo", b"x")):
        with batchdev.Report() as report, pytest.raises(BrokenError):
            batchdev.read_many(then_raise(["fifo"]))
        assert report.calls


@pytest.mark.parametrize("many", [batchdev.stat_many, batchdev.readlink_many])
def test_jobs_without_effects_make_their_calls(backend, many):
    os.symlink(".", "link")
    with batchdev.Report() as report, pytest.raises(BrokenError):
        many(then_raise(["link"] * 3))
    assert report.calls == 3


def test_wrong_item_comes_after_those_before_it(backend):
    with pytest.raises(TypeError):
        batchdev.write_many(iter([("a", b"1"), ("b", "text"), ("c", b"3")]))
    assert os.listdir() == ["a"]


def test_error_is_not_hidden_by_an_items_failure(backend):
    write("last")
    with pytest.raises(BrokenError):
        batchdev.unlink_many(then_raise(["gone", "last"]))
    assert os.listdir() == []


@pytest.mark.host
@pytest.mark.parametrize("count", [INPUT_BATCH_ITEMS, INPUT_BATCH_ITEMS + 1])
def test_at_the_end_of_an_input_batch(count):
    write("last")
    with pytest.raises(BrokenError):
        batchdev.unlink_many(then_raise(["gone"] * (count - 1) + ["last"]))
    assert os.listdir() == []
