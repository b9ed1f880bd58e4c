"""Each call gives the same result and has the same effects, direct or batched."""

import re
import subprocess

import pytest


@pytest.fixture
def compare(c_program, backend, tmp_path):
    def run(*scenario):
        command = [c_program("differential"), backend, *scenario]
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert ended.returncode == 0, ended.stdout + ended.stderr
        print(ended.stdout)
        counts = re.search(r"(\d+) steps, (\d+) different calls, (\d+) of them", ended.stdout)
        return map(int, counts.groups())

    return run


def test_batched_calls_match_direct_ones(compare):
    _, different, both_ways = compare()
    assert different >= 200
    assert both_ways >= 150


@pytest.mark.driver
def test_every_number_has_its_class(compare):
    steps, _, _ = compare("classes")
    assert steps >= 600
