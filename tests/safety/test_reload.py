"""Unloading the driver and loading it again. conftest.py runs this before any other test."""

import subprocess

import pytest

from tests.c.support import cases

test_module = cases.tests_of("safety_module")


@pytest.fixture(autouse=True)
def _device_ready_afterwards():
    yield
    subprocess.run(["udevadm", "settle"], check=True)
