"""Sweep each job, and see that the sweep would notice a careless one."""

import os
import subprocess
import sys

import pytest

from tests.conftest import CHECKOUT

from .jobs import JOBS

pytestmark = pytest.mark.host


def sweep(*words):
    subprocess.run(["make", "-s", "build/tests/tracer.so"], cwd=CHECKOUT, check=True)
    return subprocess.run([sys.executable, *words], cwd=CHECKOUT, capture_output=True, text=True)


@pytest.mark.parametrize("job", JOBS)
def test_every_fault(job):
    result = sweep("-m", "tests.faults", job, os.environ.get("SEED", "1"))
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(
    ("careless", "model", "complaints"),
    [
        ("short_answer", "rename", ["the answer is wrong"]),
        ("leak", "rename", ["descriptors are left open"]),
        ("rotate_on", "rename", ["what a/0 held is lost"]),
        ("replace", "write-atomic", ["temporary files are left", "dst/private/.tmp lets in"]),
        ("ignore_close", "rename", ["a/0 is wrong in data", "a/0 has neither"]),
    ],
)
def test_a_careless_job_is_caught(careless, model, complaints):
    result = sweep("-m", "tests.faults.careless", careless, model)
    assert result.returncode == 1
    assert [text for text in complaints if text not in result.stdout] == [], result.stderr
