"""`make test-all`, and its share of the checks."""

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


@pytest.mark.parametrize(("checks", "status"), [("bad good", 1), ("good", 0)])
def test_checks_wait_for_their_builds_and_outlast_a_failure(tmp_path, checks, status):
    (tmp_path / "Makefile").write_text(
        "bad:; false\ngood-ahead:; sleep 0.2; touch built\ngood:; test -e built\n"
    )
    command = [CHECKOUT / "tools/run-checks", *checks.split()]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    table = dict(re.findall(r"^(\w+) +(\w+) +\d+$", result.stdout, re.MULTILINE))
    failed = {"bad": "FAILED", "all": "FAILED"} if status else {}
    assert (result.returncode, table) == (status, {"good": "passed", "all": "passed"} | failed)
