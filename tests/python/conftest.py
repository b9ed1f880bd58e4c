import os
import signal

import pytest

import batchdev
from tests.python.support import open_descriptors


@pytest.fixture
def batch(backend):
    return batchdev.Batch()


@pytest.fixture
def pipe():
    ends = os.pipe()
    yield ends
    for end in ends:
        os.close(end)


@pytest.fixture
def sample(tmp_path):
    path = tmp_path / "sample"
    path.write_bytes(b"0123456789")
    return path


@pytest.fixture
def no_leaks(backend):
    """Fails the test if it leaves a descriptor open."""
    batchdev.backend()
    before = open_descriptors()
    yield
    assert open_descriptors() <= before


@pytest.fixture
def on_signal():
    """on_signal(number, handler) sets a handler for the length of the test."""
    previous = {}

    def install(number, handler):
        previous.setdefault(number, signal.signal(number, handler))

    install(signal.SIGINT, signal.default_int_handler)
    yield install
    for number, handler in previous.items():
        signal.signal(number, handler)
