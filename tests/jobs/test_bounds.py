"""Descriptors and working memory do not grow with the number of items."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import batchdev
from tests.jobs.support import soft_limit

MIB = 1 << 20


def working_memory(name, count):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        command = [sys.executable, Path(__file__).with_name("memory.py"), name, str(count)]
        return int(subprocess.check_output(command, cwd=directory))


@pytest.mark.host
@pytest.mark.parametrize("name", ["stat", "read", "readlink", "write", "unlink"])
def test_working_memory_is_bounded(name):
    assert working_memory(name, 300_000) < 24 * MIB


@pytest.mark.host
def test_large_file_among_small_ones_is_held_once():
    assert working_memory("large", 10_001) < 16 * MIB


def test_64_descriptors_are_enough(backend):
    directories = [Path(str(number)) for number in range(12)]
    items = {f"{directory}/{n}": b"%d" % n for directory in directories for n in range(16)}
    for directory in directories:
        directory.mkdir()
    with soft_limit(resource.RLIMIT_NOFILE, 64):
        for atomic in (False, True):
            batchdev.write_many(items.items(), atomic=atomic)
        assert batchdev.read_many(items) == list(items.values())
        assert list(batchdev.stat_many(items).st_size) == list(map(len, items.values()))
