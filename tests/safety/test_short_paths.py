"""The cases in tests/c/safety_short_*.c, which compare the short paths with direct calls."""

import os

import pytest

from tests.c.support import cases

test_names = cases.tests_of("safety_short_names")
test_mounts = cases.tests_of("safety_short_mounts")
test_fuse = cases.tests_of("safety_short_fuse")
test_access = cases.tests_of("safety_short_access")
test_effects = cases.tests_of("safety_short_effects")
test_races = cases.tests_of("safety_short_races")
test_descriptor = cases.tests_of("safety_short_descriptor")
test_faults = cases.tests_of("safety_short_faults")
test_observers = cases.tests_of("safety_short_observers")
test_jobs = cases.tests_of("safety_short_jobs")

test_policies = pytest.mark.skipif(
    os.environ.get("BATCHDEV_GUEST") == "debug", reason="this kernel has no AppArmor or IMA"
)(cases.tests_of("safety_short_policies"))
