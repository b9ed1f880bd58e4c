"""A type checker sees each awaitable job with its namesake's parameters and results."""

import subprocess
import sys
from pathlib import Path

import pytest

from batchdev import aio
from tests.conftest import CHECKOUT

PROGRAM = """
import os
from typing_extensions import assert_type

from batchdev import Entry, Stats, TreeSize, aio


async def main() -> None:
    assert_type(await aio.read_many(["a"]), list[bytes])
    assert_type(await aio.read_many(["a"], return_exceptions=True), list[bytes | OSError])
    assert_type(await aio.stat_many(["a"]), Stats[os.stat_result])
    assert_type(await aio.readlink_many([b"a"]), list[bytes])
    assert_type(await aio.write_many([("a", b"")], atomic=True), list[int])
    assert_type(await aio.tree_size("a"), TreeSize)
    assert_type(await aio.scandir("a", stat=True), list[Entry[str]])
    assert_type(await aio.scan(b"a").paths(), list[bytes])
    async for entry in aio.scan(b"a"):
        assert_type(entry, Entry[bytes])
    async for item in aio.iter_read(["a"], return_exceptions=True):
        assert_type(item, tuple[str, bytes | OSError])
    # Under --strict, an ignore that hides no error is one.
    await aio.read_many(["a"], no_such_keyword=1)  # type: ignore[call-overload]
    await aio.tree_size("a", threads="all")  # type: ignore
"""


@pytest.mark.host
def test_signatures_and_overloads_are_kept():
    every = "".join(f"    aio.{name}(no_such_keyword=1)  # type: ignore\n" for name in aio.__all__)
    program = Path("program.py").absolute()
    program.write_text(PROGRAM + every)
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir=build/mypy-cache", program]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
