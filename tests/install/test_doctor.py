"""`batchdev doctor`, and the diagnosis beneath it."""

import json
import os
import subprocess
import sys

import pytest

from tests.c.support import cases

test_cause = cases.tests_of("diagnose_causes")


def doctor(*words, backend="", wrapper=()):
    command = [*wrapper, sys.executable, "-m", "batchdev", "doctor", *words]
    environment = os.environ | {"BATCHDEV_BACKEND": backend}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert not result.stderr
    return result.returncode, json.loads(result.stdout) if "--json" in words else result.stdout


@pytest.mark.host
def test_json_when_the_emulator_is_chosen():
    status, findings = doctor("--json", backend="emulator")
    assert status == 1
    assert "BATCHDEV_BACKEND" in findings.pop("cause")
    assert findings.pop("version")
    assert findings == {
        "driver_in_use": False,
        "backend": "emulator",
        "calls": 64,
        "crossings": 64,
        "reason": "chosen",
        "remedy": "unset BATCHDEV_BACKEND",
    }


@pytest.mark.host
def test_a_backend_that_does_not_exist():
    status, text = doctor(backend="uring")
    assert status == 1
    assert "backend: none" in text
    assert "(bad-backend)" in text
    assert "remedy:  unset BATCHDEV_BACKEND" in text


@pytest.mark.host
def test_naming_the_ring_changes_the_backend_but_not_the_cause():
    auto_status, auto = doctor("--json")
    named_status, named = doctor("--json", backend="ring")
    assert auto_status == named_status == (0 if auto["backend"] == "ring" else 1)
    assert auto["reason"] == named["reason"] != "no-device"
    if not os.access("/dev/batch", os.R_OK | os.W_OK):
        assert (auto["backend"], named["backend"]) == ("emulator", None)


@pytest.mark.driver
def test_driver_in_use():
    assert doctor() == (
        0,
        "backend: ring\ntrial:   64 calls in 1 crossing, with the right results\ndriver:  in use\n",
    )


@pytest.mark.driver
def test_under_strace():
    strace = ["strace", "-o", os.devnull, "-e", "trace=none"]
    status, findings = doctor("--json", backend="ring", wrapper=strace)
    assert (status, findings["backend"], findings["reason"]) == (1, "emulator", "tracer")
