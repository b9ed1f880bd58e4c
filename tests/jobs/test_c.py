"""The C interface."""

import pytest

from tests.c.support import cases


@pytest.fixture
def scratch():
    """Each case has its own directory, and counts its own descriptors."""


test_c = cases.tests_of("jobs_api")
test_c_sanitized = pytest.mark.host(cases.tests_of("jobs_api", sanitized=True))
test_faults = cases.tests_of("jobs_faults")
test_faults_sanitized = pytest.mark.host(cases.tests_of("jobs_faults", sanitized=True))
test_rights = cases.tests_of("jobs_rights")
test_quirks = cases.tests_of("jobs_quirks")
test_seccomp = cases.tests_of("jobs_seccomp")
