"""The example in docs/abi.md, which has no device to work on when the other docs are tested."""

import re
import subprocess
from pathlib import Path

import pytest

PAGE = Path(__file__).resolve().parents[2] / "docs/abi.md"


@pytest.mark.driver
def test_example_prints_what_the_page_says(c_program):
    (expected,) = re.findall(r"^```text\n(.*?)^```$", PAGE.read_text(), re.MULTILINE | re.DOTALL)
    assert subprocess.check_output([c_program("abi_example")], text=True) == expected
