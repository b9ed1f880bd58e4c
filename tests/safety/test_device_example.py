"""The example that uses the device with no library."""

import subprocess

import pytest

from tests.conftest import CHECKOUT


@pytest.mark.driver
def test_example_copies_the_file_both_ways():
    assert subprocess.check_output([CHECKOUT / "build/examples/device"], text=True) == (
        "Linux\nwrite: 4 calls, 6 bytes\nLinux\nring: 4 ops, 6 bytes\n"
    )
