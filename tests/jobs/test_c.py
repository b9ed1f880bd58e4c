"""The C interface."""

import os
import subprocess

import pytest

from tests.c.support import cases
from tests.conftest import CHECKOUT


@pytest.fixture
def scratch():
    """Each case has its own directory, and counts its own descriptors."""


test_c = cases.tests_of("jobs_api")
test_c_sanitized = pytest.mark.host(cases.tests_of("jobs_api", sanitized=True))
test_faults = cases.tests_of("jobs_faults")
test_faults_sanitized = pytest.mark.host(cases.tests_of("jobs_faults", sanitized=True))
test_rights = pytest.mark.stock_kernel(cases.tests_of("jobs_rights"))
test_changes = cases.tests_of("jobs_changes")
test_changes_sanitized = pytest.mark.host(cases.tests_of("jobs_changes", sanitized=True))
test_quirks = cases.tests_of("jobs_quirks")
test_seccomp = cases.tests_of("jobs_seccomp")
test_retries = pytest.mark.stock_kernel(cases.tests_of("jobs_retries"))
test_descriptors = pytest.mark.stock_kernel(cases.tests_of("jobs_descriptors"))
test_cpus = pytest.mark.stock_kernel(cases.tests_of("jobs_cpus"))
test_threads = cases.tests_of("jobs_threads")
test_sampler = pytest.mark.stock_kernel(cases.tests_of("jobs_sampler"))
test_sampler_sanitized = pytest.mark.host(cases.tests_of("jobs_sampler", sanitized=True))


@pytest.mark.host
def test_threads_do_not_race():
    program = "build/tests-tsan/jobs_threads"
    subprocess.run(["make", "-s", program], cwd=CHECKOUT, check=True)
    # The sanitizer can't place its own memory where a kernel randomizes many bits.
    command = ["setarch", "--addr-no-randomize", CHECKOUT / program]
    subprocess.run(command, env=os.environ | {"TSAN_OPTIONS": "halt_on_error=1"}, check=True)
