"""The driver under seccomp. Each of tests/c/safety/seccomp*.c begins by saying what it shows."""

import os
import re
import subprocess

import pytest

from tests.c.support import cases

test_actions = cases.tests_of("safety_seccomp")
test_rules = cases.tests_of("safety_seccomp_rules")
test_driver = cases.tests_of("safety_seccomp_driver")
test_short_paths = cases.tests_of("safety_seccomp_short")


def counts_of(program, trials):
    run = subprocess.run([program, str(trials), "1"], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    return {name: int(count) for count, name in re.findall(r"(\d+) ([a-z ]+)", run.stdout)}


@pytest.mark.driver
def test_random_filters_on_the_driver(c_program):
    trials = 40 if os.environ["BATCHDEV_GUEST"] == "debug" else 100
    counts = counts_of(c_program("safety_seccomp_random"), trials)
    for kind in ("refusals", "traps", "deaths", "in the driver", "handed back", "short paths"):
        assert counts[kind], kind


@pytest.mark.host
def test_random_filters_on_the_emulator(c_program):
    counts = counts_of(c_program("safety_seccomp_random"), 100)
    for kind in ("refusals", "traps", "deaths"):
        assert counts[kind], kind
