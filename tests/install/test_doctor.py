"""`batchdev doctor`, and the diagnosis beneath it."""

import json
import os
import re
import struct
import subprocess
from pathlib import Path

import pytest

from tests.c.support import cases

from .commands import CHECKOUT

test_cause = cases.tests_of("library_diagnose")


def doctor(*words, backend="", wrapper=()):
    command = [*wrapper, CHECKOUT / "build/bin/batchdev", "doctor", *words]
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
    unfiltered = "Seccomp:\t0" in Path("/proc/self/status").read_text()
    assert findings.pop("under_seccomp") is not unfiltered
    assert findings == {
        "driver_in_use": False,
        "backend": "emulator",
        "calls": 64,
        "crossings": 64,
        "reason": "chosen",
        "requirement": None,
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


@pytest.mark.host
def test_the_requirements_cover_each_symbol_that_the_driver_looks_up():
    driver = (CHECKOUT / "driver/symbols.c").read_text()
    symbols = re.findall(r'bd_symbols_find\w*\("(\w+)"', driver)
    requirements = (CHECKOUT / "libbatchdev/src/diagnose/requirements.c").read_text()
    assert symbols
    assert [name for name in symbols if f'"{name}"' not in requirements] == []


@pytest.mark.driver
def test_an_unsupported_kernel_has_its_one_failing_named():
    hide_driver = 'mount -t tmpfs none /sys && mount -t tmpfs none /dev && exec "$@"'
    old_kernel = ["unshare", "-m", "sh", "-c", hide_driver, "sh", "setarch", "--uname-2.6"]
    status, findings = doctor("--json", wrapper=old_kernel)
    assert (status, findings["reason"], findings["requirement"]) == (1, "unsupported", "version")
    assert "kprobes" not in findings["cause"].lower()
    _, text = doctor(wrapper=old_kernel)
    assert f"(unsupported)\nunmet:   version\ncause:   {findings['cause']}\n" in text


@pytest.mark.driver
def test_driver_in_use():
    assert doctor() == (
        0,
        "backend: ring\ntrial:   64 calls in 1 crossing, with the right results\ndriver:  in use\n",
    )


@pytest.fixture
def filtered(tmp_path):
    """A wrapper that runs a command under a filter which allows everything."""
    (tmp_path / "bpf").write_bytes(struct.pack("HBBI", 0x06, 0, 0, 0x7FFF0000))
    return [CHECKOUT / "build/bench/runner", "filtered", tmp_path / "bpf"]


@pytest.mark.driver
def test_driver_in_use_under_a_filter(filtered):
    status, text = doctor(wrapper=filtered)
    assert status == 0
    assert text.splitlines()[1:] == [
        "trial:   64 calls in 1 crossing, with the right results",
        "seccomp: calls that the filter allows outright run in the driver",
        "driver:  in use",
    ]
    assert doctor("--json", wrapper=filtered)[1]["under_seccomp"]


@pytest.mark.driver
def test_the_remedy_turns_the_parameter_on_again(filtered):
    parameter = Path("/sys/module/batchdev/parameters/under_seccomp")
    parameter.write_text("N")
    try:
        status, findings = doctor("--json", wrapper=filtered)
        assert (status, findings["backend"], findings["reason"]) == (1, "emulator", "seccomp-off")
        subprocess.run(findings["remedy"].replace("sudo ", ""), shell=True, check=True)
        assert doctor(wrapper=filtered)[0] == 0
    finally:
        parameter.write_text("Y")


@pytest.mark.driver
def test_under_strace():
    strace = ["strace", "-o", os.devnull, "-e", "trace=none"]
    status, findings = doctor("--json", backend="ring", wrapper=strace)
    assert (status, findings["backend"], findings["reason"]) == (1, "emulator", "tracer")
