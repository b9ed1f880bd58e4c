"""`make test-all`, and its share of the checks."""

import os
import re
import subprocess

import pytest

from .commands import CHECKOUT, make

pytestmark = pytest.mark.host


def test_every_slow_check_is_run_once():
    checks = make("--eval=list:;@echo $(CHECKS)", "list").split()
    assert sorted(checks) == sorted(make("--eval=list:;@echo $(SLOW_CHECKS)", "list").split())
    assert {"suite-6.1", "suite-latest", "suite-debug", "fuzz", "fuzz-lib"} < set(checks)
    assert {"test-guards", "test-programs", "test-install"} < set(checks)


def run_checks(directory, makefile, *checks):
    (directory / "Makefile").write_text(makefile)
    command = [CHECKOUT / "tools/run-checks", *checks]
    environment = {"PATH": os.environ["PATH"]}
    result = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
    table = dict(re.findall(r"^(\w+) +(\w+) +\d+$", result.stdout, re.MULTILINE))
    return result, table


def test_checks_go_on_after_failures_which_are_listed(tmp_path):
    makefile = "bad worse:; @echo the $@ cause; false\ngood:; true\n"
    result, table = run_checks(tmp_path, makefile, "bad", "worse", "good")
    assert result.returncode == 1
    assert table == {"bad": "FAILED", "worse": "FAILED", "good": "passed", "all": "FAILED"}
    assert "the worse cause" in result.stdout
    assert result.stdout.endswith("make test-all CHECKS='bad worse'\n")


def test_two_checks_run_at_once(tmp_path):
    both_began = "until [ -e a.began ] && [ -e b.began ]; do sleep 0.01; done"
    makefile = f"a b:; touch $@.began; timeout 60 sh -c '{both_began}'\n"
    result, table = run_checks(tmp_path, makefile, "a", "b")
    assert (result.returncode, table) == (0, {"a": "passed", "b": "passed", "all": "passed"})
