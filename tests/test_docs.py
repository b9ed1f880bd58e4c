"""Run each Python and C block of the README and the manual as a whole program, and follow links."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from tests.conftest import CHECKOUT

pytestmark = pytest.mark.host
BLOCK = re.compile(r"^( *)```(python|c)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])
INCLUDE_DIRECTORIES = "libbatchdev/include", "driver/uapi", "libbatchdev/compat/include"


def blocks(language):
    for page in PAGES:
        text = page.read_text()
        for match in BLOCK.finditer(text):
            if match[2] == language:
                line = text.count("\n", 0, match.start()) + 1
                code = re.sub(f"(?m)^{match[1]}", "", match[3])
                yield pytest.param(code, id=f"{page.relative_to(CHECKOUT)}:{line}")


def run(*command, cwd):
    done = subprocess.run(
        command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def empty(tmp_path):
    (tmp_path / "empty").mkdir()
    return tmp_path / "empty"


@pytest.mark.parametrize("code", list(blocks("python")))
def test_python_block(code, tmp_path, empty):
    (tmp_path / "example.py").write_text(code)
    run(sys.executable, tmp_path / "example.py", cwd=empty)


@pytest.mark.parametrize("code", list(blocks("c")))
def test_c_block(code, tmp_path, empty):
    (tmp_path / "example.c").write_text(code)
    compiler = [*shlex.split(os.environ.get("CC", "cc")), "-Wall", "-Wextra", "-Werror", "-pthread"]
    includes = [f"-I{CHECKOUT / directory}" for directory in INCLUDE_DIRECTORIES]
    # The compatibility layer, which needs the library, sorts first.
    libraries = sorted(CHECKOUT.glob("build/lib/**/libbatchdev*.a"))
    run(*compiler, *includes, "example.c", *libraries, "-o", "example", cwd=tmp_path)
    run(tmp_path / "example", cwd=empty)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
