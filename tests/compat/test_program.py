"""A program written for sys_batch builds in any dialect, and heeds its environment."""

import errno
import os
import subprocess

import pytest

from tests.conftest import CHECKOUT, GUEST

INCLUDE = f"-I{CHECKOUT}/libbatchdev/compat/include"
LIBRARY = CHECKOUT / "build/lib"
SOURCE = CHECKOUT / "tests/c/compat/program.c"
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
DIALECTS = ["c89", "gnu89", "c99", "c11", "c++98", "c++11", "c++20"]


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "file"
    path.write_text("line\n")
    return path


def run(program, argument, **environment):
    inherited = {name: value for name, value in os.environ.items() if name[:6] != "BATCH_"}
    done = subprocess.run(
        [program, argument],
        env=inherited | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    return done.returncode, done.stdout, done.stderr


def compiler(dialect):
    command = ["g++", "-xc++"] if "++" in dialect else ["cc", "-xc"]
    return [*command, f"-std={dialect}", INCLUDE]


def macros(source):
    command = [*compiler("gnu11"), "-E", "-dM", "-"]
    lines = subprocess.check_output(command, input=source, text=True).splitlines()
    return {line.split()[1].partition("(")[0] for line in lines}


@pytest.mark.host
@pytest.mark.parametrize("dialect", DIALECTS)
def test_builds_and_runs(dialect, tmp_path, file):
    program = tmp_path / "program"
    libraries = [f"-L{LIBRARY}", f"-Wl,-rpath,{LIBRARY}", "-lbatchdev"]
    subprocess.run([*compiler(dialect), *STRICT, SOURCE, "-o", program, *libraries], check=True)
    assert run(program, file) == (0, "line\nline\n", "")


@pytest.mark.host
@pytest.mark.parametrize("dialect", ["gnu11", "c++20"])
@pytest.mark.parametrize("order", [1, -1])
def test_agrees_with_the_c_library(dialect, order):
    headers = ["linux/batch.h", "unistd.h", "sys/syscall.h"][::order]
    source = "".join(f"#include <{header}>\n" for header in headers * 2)
    source += "syscall_t calls[] = { scall0(getpid, 0, 0, 0), scall1(close, -1, 0, 0, 3) };\n"
    command = [*compiler(dialect), "-Wall", "-Werror", "-fsyntax-only", "-"]
    subprocess.run(command, input=source, text=True, check=True)


@pytest.mark.host
def test_pulls_in_nothing_else():
    allowed = macros("#include <errno.h>\n#include <asm/unistd.h>\n")
    added = macros("#include <linux/batch.h>\n") - allowed
    assert {name for name in added if not name.startswith("BATCHDEV_")} == {
        "__NR_batch",
        "__NR_wdcpy",
        *(f"scall{argc}" for argc in range(7)),
    }


def test_verbose_says_once_where_batches_run(c_program, backend, file):
    said = "sys_batch Emul\n" if backend == "emulator" else "sys_batch Real\n"
    assert run(c_program("compat_program"), file, BATCH_VERBOSE="") == (0, "line\nline\n", said)


def test_the_driver_is_used_where_there_is_one(c_program, file):
    _, _, said = run(c_program("compat_program"), file, BATCH_VERBOSE="1", BATCHDEV_BACKEND="")
    assert said == ("sys_batch Real\n" if GUEST else "sys_batch Emul\n")


def test_emul_forces_emulation(c_program, file):
    environment = {"BATCH_VERBOSE": "1", "BATCH_EMUL": "1", "BATCHDEV_BACKEND": "ring"}
    outcome = run(c_program("compat_program"), file, **environment)
    assert outcome == (0, "line\nline\n", "sys_batch Emul\n")


def test_an_unknown_backend_runs_nothing(c_program, file):
    outcome = run(c_program("compat_program"), file, BATCHDEV_BACKEND="rign")
    assert outcome == (errno.EINVAL, "", "")
