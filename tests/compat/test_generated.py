"""Generated programs give the same results through batch() as elsewhere."""

import re
import subprocess

import pytest

from tests.conftest import CHECKOUT, GUEST

# Written for this one kernel.
MODULE = CHECKOUT / "build/module/6.12/bench/kernel/sys_batch.ko"
PROGRAMS = 1000 if GUEST else 10_000


def check_agreement(program, reference, backend, seed):
    done = subprocess.run(
        [program, reference, str(PROGRAMS), str(seed)], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    programs, driver_calls = map(int, re.findall(r"\d+", done.stdout))
    assert programs == PROGRAMS
    assert (driver_calls > 0) == (backend != "emulator")


@pytest.fixture(scope="module")
def sys_batch_module():
    assert MODULE.exists(), "run `make sys-batch-module`"
    subprocess.run(["insmod", MODULE], check=True)
    yield
    subprocess.run(["rmmod", "sys_batch"], check=True)


def test_like_direct_calls(c_program, backend):
    check_agreement(c_program("compat_generated"), "direct", backend, seed=1)


@pytest.mark.host
def test_under_sanitizers(c_program, backend):
    check_agreement(c_program("compat_generated", sanitized=True), "direct", backend, seed=2)


@pytest.mark.driver
@pytest.mark.kernel_6_12
@pytest.mark.usefixtures("sys_batch_module")
def test_like_the_module(c_program, backend):
    check_agreement(c_program("compat_generated"), "module", backend, seed=3)
