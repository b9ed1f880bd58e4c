import os

import pytest

import batchdev
from tests.fuse.fixture import fuse  # noqa: F401
from tests.jobs.support import open_descriptors
from tests.python.conftest import on_signal  # noqa: F401


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Run in an empty directory, and fail a test that leaks a descriptor."""
    monkeypatch.chdir(tmp_path)
    batchdev.backend()  # The device's descriptor, which stays, is opened now.
    mask = os.umask(0o022)
    before = open_descriptors()
    yield
    os.umask(mask)
    assert open_descriptors() <= before


@pytest.fixture
def here():
    """A descriptor of the test's directory, which is no longer the current one."""
    fd = os.open(".", os.O_RDONLY)
    os.mkdir("elsewhere")
    os.chdir("elsewhere")
    yield fd
    os.close(fd)
