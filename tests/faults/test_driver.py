"""A call that fails in the middle of a batch which the driver runs, on the mock file system."""

import errno
import os

import pytest

import batchdev
from tests.jobs.support import open_descriptors

pytestmark = pytest.mark.driver

BEFORE, AFTER = 3, 4


def paths_around(mock, tmp_path):
    """Files that each hold their own name. Only the one in the middle is on the mock."""
    paths = [tmp_path / str(number) for number in range(BEFORE + 1 + AFTER)]
    for path in [*paths, mock.backing / str(BEFORE)]:
        path.write_text(path.name)
    paths[BEFORE] = mock.path / str(BEFORE)
    return paths


@pytest.mark.parametrize(
    ("call", "number", "atomic"),
    [
        ("open", errno.EIO, False),
        ("write", errno.ENOSPC, False),
        ("write", errno.ENOSPC, True),
        ("close", errno.ENOSPC, True),
        ("rename", errno.EIO, True),
    ],
)
def test_write_stops_there(backend, fuse, tmp_path, call, number, atomic):
    mock = fuse(f"--fail={call}:{number}")
    paths = paths_around(mock, tmp_path)
    assert batchdev.backend() == backend
    descriptors = open_descriptors()
    with batchdev.Report() as report, pytest.raises(OSError) as raised:
        batchdev.write_many([(path, b"new") for path in paths], atomic=atomic)
    assert (raised.value.errno, raised.value.done) == (number, list(range(BEFORE)))
    assert report.backend == backend and open_descriptors() == descriptors
    assert [path.read_text() for path in paths[:BEFORE]] == ["new"] * BEFORE
    assert all(path.read_text() == path.name for path in paths[BEFORE + 1 :])
    assert os.listdir(mock.backing) == [str(BEFORE)]
    if atomic:
        assert (mock.backing / str(BEFORE)).read_text() == str(BEFORE)


def test_rename_stops_there(backend, fuse, tmp_path):
    paths = paths_around(fuse(f"--fail=rename:{errno.EIO}"), tmp_path)
    with batchdev.Report() as report, pytest.raises(OSError) as raised:
        batchdev.rename_many([(path, f"{path}.old") for path in paths])
    assert (raised.value.errno, raised.value.done) == (errno.EIO, list(range(BEFORE)))
    assert report.backend == backend
    assert [path.exists() for path in paths] == [False] * BEFORE + [True] * (1 + AFTER)


@pytest.mark.parametrize("call", ["open", "read"])
def test_read_goes_on(backend, fuse, tmp_path, call):
    paths = paths_around(fuse(f"--fail={call}:{errno.EIO}"), tmp_path)
    assert batchdev.backend() == backend
    descriptors = open_descriptors()
    with batchdev.Report() as report:
        results = batchdev.read_many(paths, return_exceptions=True, threads=1)
    assert report.backend == backend and open_descriptors() == descriptors
    assert results.pop(BEFORE).errno == errno.EIO
    assert results == [path.name.encode() for path in paths if path.parent == tmp_path]
