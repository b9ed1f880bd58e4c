"""The C interface. Its cases are in tests/c/trees/*.c."""

import os
import subprocess

import pytest

from tests.c.support import cases
from tests.conftest import CHECKOUT, GUEST

test_walk = cases.tests_of("trees_walk")
test_walk_sanitized = pytest.mark.host(cases.tests_of("trees_walk", sanitized=True))
# The arm64 guest has no sanitizer.
test_rmtree_sanitized = cases.tests_of("trees_rmtree", sanitized=GUEST != "arm64")
test_engine = cases.tests_of("trees_engine")
test_engine_sanitized = pytest.mark.host(cases.tests_of("trees_engine", sanitized=True))
test_quirks = cases.tests_of("trees_quirks")
test_scan = cases.tests_of("trees_scan")
test_threads = cases.tests_of("trees_threads")
test_threads_sanitized = pytest.mark.host(cases.tests_of("trees_threads", sanitized=True))


@pytest.mark.host
def test_a_million_entries_in_bounded_memory(c_program):
    # Several times quicker on a tmpfs.
    environment = os.environ | {"TMPDIR": "/dev/shm"}
    output = subprocess.check_output([c_program("trees_large")], env=environment, text=True)
    assert output.startswith("ok huge_directory")


@pytest.mark.host
@pytest.mark.parametrize("name", ["trees_threads", "trees_engine"])
def test_threads_do_not_race(name):
    program = f"build/tests-tsan/{name}"
    subprocess.run(["make", "-s", program], cwd=CHECKOUT, check=True)
    # The sanitizer can't place its own memory where a kernel randomizes many bits.
    command = ["setarch", "--addr-no-randomize", CHECKOUT / program]
    subprocess.run(command, env=os.environ | {"TSAN_OPTIONS": "halt_on_error=1"}, check=True)
