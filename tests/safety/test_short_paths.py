"""The cases in tests/c/safety/short_*.c, which compare the short paths with direct calls."""

import os
import re
import subprocess

import pytest

from tests.c.support import cases

test_names = cases.tests_of("safety_short_names")
test_mounts = cases.tests_of("safety_short_mounts")
test_fuse = cases.tests_of("safety_short_fuse")
test_overlay = cases.tests_of("safety_short_overlay")
test_access = cases.tests_of("safety_short_access")
test_effects = cases.tests_of("safety_short_effects")
test_races = cases.tests_of("safety_short_races")
test_descriptor = cases.tests_of("safety_short_descriptor")
test_faults = cases.tests_of("safety_short_faults")
test_observers = cases.tests_of("safety_short_observers")
test_jobs = cases.tests_of("safety_short_jobs")

needs_policies = pytest.mark.skipif(
    os.environ.get("BATCHDEV_GUEST") == "debug", reason="this kernel has no AppArmor or IMA"
)
test_policies = needs_policies(cases.tests_of("safety_short_policies"))


@pytest.mark.driver
@pytest.mark.parametrize(
    "subject",
    [
        *("names", "access", "effects", "races", "descriptor", "faults", "jobs"),
        pytest.param("policies", marks=needs_policies),
    ],
)
def test_the_same_on_an_overlay(subject, c_program):
    program = f"safety_short_{subject}"
    source = cases.SOURCES / f"safety/short_{subject}.c"
    names = re.findall(r"^CASE\((\w+), ON_", source.read_text(), re.M)
    command = [c_program(program), *(f"{name}/ring" for name in names)]
    subprocess.run(command, env=os.environ | {"SHORT_ON_OVERLAY": "1"}, check=True)
