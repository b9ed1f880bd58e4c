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
        return ended.stdout

    return run


def test_batched_calls_match_direct_ones(compare):
    output = compare()
    print(output)
    different, both_ways = re.search(r"(\d+) different calls, (\d+) of them", output).groups()
    assert int(different) >= 200
    assert int(both_ways) >= 150


@pytest.mark.driver
def test_every_number_has_its_class(compare):
    assert "FAILED" not in compare("classes")
