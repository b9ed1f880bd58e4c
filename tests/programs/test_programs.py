"""Random programs give what the model says, on every backend at hand."""

import os
import re
import subprocess

import pytest


def counts_of(program, amount):
    run = subprocess.run([program, str(amount), "1"], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    counts = {name: int(count) for count, name in re.findall(r"(\d+) ([a-z ]+)", run.stdout)}
    assert counts["programs"] >= amount
    for kind in ("long", "abandoned", "queued", "on workers"):
        assert counts[kind], kind
    return counts


@pytest.mark.driver
def test_all_backends_match_the_model(c_program):
    amount = 2000 if os.environ["BATCHDEV_GUEST"] == "debug" else 4000
    counts = counts_of(c_program("programs"), amount)
    # Two of the three backends are the driver's, but it does not make every call.
    assert counts["in the driver"] > counts["calls"] / 3
    assert counts["handed back"]


@pytest.mark.host
@pytest.mark.parametrize("sanitized", [False, True], ids=["plain", "sanitized"])
def test_the_emulator_matches_the_model(c_program, sanitized):
    counts_of(c_program("programs", sanitized=sanitized), 20000)
