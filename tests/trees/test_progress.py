"""The keyword `progress`."""

import os
import threading
from pathlib import Path

import pytest

import batchdev
from tests.fuse.fixture import fuse  # noqa: F401

JOBS = {
    "copytree": lambda top, **keywords: batchdev.copytree(top, "copy", **keywords),
    "rmtree": batchdev.rmtree,
    "tree_size": batchdev.tree_size,
}


def fill(top):
    for index in range(10):
        os.makedirs(f"{top}/{index}")
        Path(f"{top}/{index}/file").write_bytes(b"x" * 100)


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("job", JOBS)
def test_the_last_call_has_the_totals(job, threads):
    fill("top")
    size = {"copytree": 1000, "rmtree": 0, "tree_size": batchdev.tree_size("top").apparent_size}
    calls = []
    JOBS[job]("top", progress=lambda *counts: calls.append(counts), threads=threads)
    assert calls[-1] == (21, size[job])


@pytest.mark.root
@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("job", JOBS)
def test_the_caller_is_told_meanwhile_and_can_stop_the_job(job, threads, fuse):  # noqa: F811
    mock = fuse("--delay=opendir:60000")
    fill(mock.backing / "top" / "0")
    fill(mock.backing / "top" / "1")
    calls = []

    def progress(entries, size):
        calls.append((threading.get_ident(), entries))
        if len(calls) == 2:
            raise KeyError

    with pytest.raises(KeyError):
        JOBS[job](mock.path / "top", progress=progress, threads=threads)
    [(one, first), (other, second)] = calls
    assert one == other == threading.get_ident()
    assert first <= second <= 43


@pytest.mark.root
def test_bytes_grow_within_one_file(fuse):  # noqa: F811
    mock = fuse("--slow=read")
    (mock.backing / "file").write_bytes(b"x" * (3 << 20))
    sizes = []
    batchdev.copytree(mock.path, "copy", progress=lambda _, size: sizes.append(size))
    assert sizes[-1] == 3 << 20
    assert any(0 < size < 3 << 20 for size in sizes)


@pytest.mark.parametrize("job", JOBS)
def test_it_must_be_callable(job):
    fill("top")
    with pytest.raises(TypeError, match="progress"):
        JOBS[job]("top", progress=1)
    assert os.listdir() == ["top"]
