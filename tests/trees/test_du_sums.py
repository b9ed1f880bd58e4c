"""Sizes that add up past 64 bits."""

import os
import subprocess
import tempfile

import pytest

from tests.trees.test_du import PROGRAM


@pytest.mark.parametrize("huge_files", [2, 5])
def test_sum_is_exact(backend, huge_files):
    # Few file systems but tmpfs allow a file this long.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as top:
        sizes = [2**63 - 1] * huge_files + [5000]
        for name, size in enumerate(sizes):
            with open(f"{top}/{name}", "wb") as file:
                file.truncate(size)
        output = subprocess.check_output([PROGRAM, "du", "-b", top], text=True)
        assert output == f"{sum(sizes) + os.stat(top).st_size}\t{top}\n"
