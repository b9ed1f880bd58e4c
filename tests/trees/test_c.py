"""The C interface. Its cases are in tests/c/trees_*.c."""

import os
import subprocess

import pytest

from tests.c.support import cases

test_walk = cases.tests_of("trees_walk")
test_walk_sanitized = pytest.mark.host(cases.tests_of("trees_walk", sanitized=True))
test_rmtree_sanitized = cases.tests_of("trees_rmtree", sanitized=True)
test_quirks = cases.tests_of("trees_quirks")


@pytest.mark.host
def test_a_million_entries_in_bounded_memory(c_program):
    # Several times quicker on a tmpfs.
    environment = os.environ | {"TMPDIR": "/dev/shm"}
    output = subprocess.check_output([c_program("trees_large")], env=environment, text=True)
    assert output.startswith("ok huge_directory")
