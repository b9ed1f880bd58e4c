import tempfile

import pytest

from tests.fuse.fixture import fuse  # noqa: F401
from tests.trees.conftest import _in_empty_directory, no_leaks, on_signal  # noqa: F401


@pytest.fixture
def in_memory(_in_empty_directory, monkeypatch):  # noqa: F811
    """Work on a tmpfs, where making many files is several times quicker."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        monkeypatch.chdir(directory)
        yield
