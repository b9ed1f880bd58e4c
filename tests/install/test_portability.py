"""The headers, the manual pages and the library are good beyond our own build."""

import os
import re
import subprocess

import pytest

from .commands import CHECKOUT, make, run

pytestmark = pytest.mark.host

INCLUDES = ["driver/uapi", "libbatchdev/include", "libbatchdev/compat/include"]


@pytest.mark.parametrize(
    "compiler",
    [["gcc", "-xc", "-std=c99"], ["gcc", "-xc", "-std=gnu17"], ["g++", "-xc++", "-std=c++11"]],
    ids=lambda words: words[-1],
)
def test_each_header_compiles_on_its_own(tmp_path, compiler):
    sources = []
    for directory in INCLUDES:
        for header in (CHECKOUT / directory).rglob("*.h"):
            include = f"#include <{header.relative_to(CHECKOUT / directory)}>\n"
            sources.append(tmp_path / f"{len(sources)}-{header.stem}.c")
            sources[-1].write_text(f"{include}{include}int main(void) {{ return 0; }}\n")
    assert len(sources) > len(INCLUDES)
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror", "-fsyntax-only"]
    run(*compiler, *strict, *(f"-I{directory}" for directory in INCLUDES), *sources, cwd=CHECKOUT)


@pytest.mark.parametrize("page", sorted(os.listdir(CHECKOUT / "libbatchdev/man")))
def test_manual_page_is_clean(page):
    command = ["mandoc", "-T", "lint", page]
    lint = subprocess.run(command, cwd=CHECKOUT / "libbatchdev/man", capture_output=True, text=True)
    # Which other pages this machine happens to have is no fault of ours.
    faults = [line for line in lint.stdout.splitlines() if "referenced manual not" not in line]
    assert not faults
    assert lint.returncode <= 1, lint.stderr


def test_manual_page_names_every_function():
    headers = [path.read_text() for path in (CHECKOUT / "libbatchdev/include").rglob("*.h")]
    declared = set(re.findall(r"^(?!typedef)\w.*\b(batchdev_\w+)\(", "".join(headers), re.M))
    page = (CHECKOUT / "libbatchdev/man/libbatchdev.3").read_text()
    assert set(re.findall(r"Fn (batchdev_\w+)", page)) == declared


def test_manual_page_example_runs(tmp_path):
    page = (CHECKOUT / "libbatchdev/man/libbatchdev.3").read_text()
    [example] = re.findall(r"^\.Bd -literal.*?\n(.*?)^\.Ed", page, re.M | re.S)
    build = ["cc", "-Wall", "-Werror", *(f"-I{directory}" for directory in INCLUDES)]
    build += ["-o", tmp_path / "example", "-xc", "-", "-xnone", "build/lib/libbatchdev.a"]
    run(*build, input=example, cwd=CHECKOUT)
    assert run(tmp_path / "example").startswith("Linux version")


def test_library_builds_for_arm64_without_a_warning(source_copy):
    tools = ("CC=aarch64-linux-gnu-gcc", "AR=aarch64-linux-gnu-ar")
    make("lib", *tools, "CFLAGS=-O2 -Werror", "LDFLAGS=-Wl,--fatal-warnings", cwd=source_copy)
    assert "AArch64" in run("readelf", "-h", source_copy / "build/lib/libbatchdev.so")
