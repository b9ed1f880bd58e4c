"""Each way of installing, into a clean virtualenv, from a copy of the files that git tracks."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.conftest import CHECKOUT

pytestmark = [pytest.mark.host, pytest.mark.timeout(600)]
VERSION = (CHECKOUT / "VERSION").read_text().strip()
FIRST_PROGRAM = """
import os, sys, batchdev
assert batchdev.__file__.startswith(sys.prefix)
batch = batchdev.Batch()
fd = batch.open(sys.executable, os.O_RDONLY)
data = batch.read(fd, 4)
batch.close(fd)
uid = batch.syscall("getuid")
batch.run()
assert (data.result(), uid.result()) == (b"\\x7fELF", os.getuid())
assert batchdev.stat_many(["/"])[0].st_ino == os.stat("/").st_ino
"""


def run(*command, cwd, **variables):
    environment = {**os.environ, "PIP_DISABLE_PIP_VERSION_CHECK": "1", **variables}
    environment.pop("PYTHONPATH", None)
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    copy = tmp_path_factory.mktemp("source")
    ignored = [Path(line).name for line in (CHECKOUT / ".gitignore").read_text().split()]
    skip = shutil.ignore_patterns(".git", *ignored)
    shutil.copytree(CHECKOUT, copy, ignore=skip, dirs_exist_ok=True)
    author = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for words in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Copy"]):
        run("git", *words, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def sdist(source, tmp_path_factory):
    directory = tmp_path_factory.mktemp("sdist")
    code = f"from setuptools import build_meta; build_meta.build_sdist({str(directory)!r})"
    run(sys.executable, "-c", code, cwd=source)
    return directory / f"batchdev-{VERSION}.tar.gz"


@pytest.fixture(scope="module")
def wheel(sdist, tmp_path_factory):
    """Made from the sdist as `pip install` would make it, so that one compilation tests both."""
    directory = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-cache-dir", sdist, cwd=directory)
    (path,) = directory.glob("*.whl")
    return path


def install_and_try(requirement, directory, cwd):
    python = directory / "venv/bin/python"
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=directory)
    # Optimising takes most of the time, and the wheel has tested it.
    pip = sys.executable, "-m", "pip", "--python", python
    run(*pip, "install", "--no-compile", requirement, cwd=cwd, CFLAGS="-O0")
    run(python, "-c", FIRST_PROGRAM, cwd=directory)
    assert (directory / "venv/bin/batchdev").read_bytes().startswith(b"\x7fELF")
    for command in ["venv/bin/batchdev"], [python, "-m", "batchdev"]:
        assert run(*command, "--version", cwd=directory) == f"batchdev {VERSION}\n"
        preloaded = run(*command, "run", "printenv", "LD_PRELOAD", cwd=directory)
        assert preloaded.startswith(f"{directory}/venv/lib/")


def test_pip_install_dot(source, tmp_path):
    install_and_try(".", tmp_path, source)


def test_a_git_url(source, tmp_path):
    install_and_try(f"git+file://{source}", tmp_path, tmp_path)


def test_the_wheel_made_from_the_sdist(wheel, tmp_path):
    install_and_try(wheel, tmp_path, tmp_path)


def test_the_wheel_is_abi3_typed_and_exports_one_symbol(wheel, tmp_path):
    assert wheel.name.startswith(f"batchdev-{VERSION}-cp310-abi3-linux_")
    with zipfile.ZipFile(wheel) as archive:
        assert {"batchdev/py.typed", "batchdev/_native.pyi"} <= set(archive.namelist())
        extension = archive.extract("batchdev/_native.abi3.so", tmp_path)
    symbols = run("nm", "-D", "--defined-only", "--format=just-symbols", extension, cwd=tmp_path)
    assert symbols.split() == ["PyInit__native"]
