"""The shared library exports what the public headers declare, and nothing else."""

import re
import subprocess

import pytest

from tests.conftest import CHECKOUT

pytestmark = pytest.mark.host

DECLARATION = re.compile(r"^(?!typedef|static)(?:\w[^(;\n]*)?\b(batchdev_\w+)[(;]", re.M)


def test_exports_equal_headers():
    headers = CHECKOUT.glob("libbatchdev/**/include/**/*.h")
    text = re.sub(r"(?m)^struct \w+;$", "", "".join(path.read_text() for path in headers))
    command = ["nm", "-D", "--defined-only", "--format=just-symbols", "build/lib/libbatchdev.so"]
    exported = subprocess.check_output(command, cwd=CHECKOUT, text=True).split()
    assert set(exported) == set(DECLARATION.findall(text))
