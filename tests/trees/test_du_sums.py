"""Sizes that add up past 64 bits."""

import os
import tempfile

import pytest

from batchdev import _cli


@pytest.mark.parametrize("huge_files", [2, 5])
def test_sum_is_exact(backend, capfd, huge_files):
    # Few file systems but tmpfs allow a file this long.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as top:
        sizes = [2**63 - 1] * huge_files + [5000]
        for name, size in enumerate(sizes):
            with open(f"{top}/{name}", "wb") as file:
                file.truncate(size)
        assert _cli.run(["du", "-b", top]) == 0
        assert capfd.readouterr().out == f"{sum(sizes) + os.stat(top).st_size}\t{top}\n"
