"""Listing a repository: the real tree after `git init`, with a build's products in it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import batchdev

from .works import Tree, Way, Work

# Debian ends the top .gitignore with rules that ignore everything.
_DEBIANS_RULES = "# Debian packaging"

Row = tuple[str, int, int]


def _build(source: str, top: Path) -> None:
    """Only the rules are read, so the other files are left empty."""
    subprocess.run(["cp", "-a", "--attributes-only", source, top], check=True)
    for rules in Path(source).rglob(".gitignore"):
        (top / rules.relative_to(source)).write_text(rules.read_text().partition(_DEBIANS_RULES)[0])
    for path in list(top.rglob("*.c")):
        path.with_suffix(".o").touch()
        path.with_name(f".{path.stem}.o.cmd").touch()
    subprocess.run(["git", "init", "-q", top], check=True)


def _repository(tree: Tree) -> tuple[str, int]:
    """Return its path and how many entries it has. It is kept for the next run."""
    top = tree.scratch.with_name(f"repository-of-{tree.entries}")
    if not top.exists():
        partial = top.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        _build(tree.top, partial)
        partial.rename(top)
        subprocess.run(["sync", "-f", top], check=True)
    return str(top), sum(len(some) + len(others) for _, some, others in os.walk(top))


def _lines_of(*words: str) -> Way | None:
    if not shutil.which(words[0]):
        return None
    return lambda: subprocess.check_output(words, text=True).splitlines()


def _list_repository(tree: Tree) -> Work:
    top, entries = _repository(tree)
    # The tools differ on whether to give links and directories.
    regular = {path for path, _, _ in _rows(top)}

    def files_among(paths: Iterable[str | Path]) -> list[str]:
        return sorted(path for each in paths if (path := os.path.join(top, each)) in regular)

    def rignore() -> list[Path]:
        walk = import_module("rignore").walk
        return list(walk(top, ignore_hidden=False, overrides=["!.git"]))

    return Work(
        "List a repository",
        entries,
        {"scan(gitignore=True)": lambda: batchdev.scan(top, gitignore=True).paths()},
        {
            "rg --files": _lines_of("rg", "--files", "--hidden", "--glob=!.git", top),
            "fd": _lines_of("fd", "--hidden", "--exclude=.git", ".", top),
            "rignore": rignore if find_spec("rignore") else None,
            "git ls-files": _lines_of("git", "-C", top, "ls-files", "-o", "--exclude-standard"),
        },
        after=files_among,
    )


def _rows(top: str) -> list[Row]:
    rows, waiting = [], [top]
    while waiting:
        with os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                elif entry.is_file(follow_symlinks=False):
                    status = entry.stat(follow_symlinks=False)
                    rows.append((entry.path, status.st_size, status.st_mtime_ns))
    return rows


def _columns(tree: Tree) -> Work:
    top, entries = _repository(tree)

    def ours() -> Iterable[Row]:
        paths, stats = batchdev.scan(top, types=["file"], stat=True).columns()
        return zip(paths, stats.st_size, stats.st_mtime_ns, strict=True)

    return Work(
        "Each file's path, size and time",
        entries,
        {"columns": ours},
        {"os.scandir": lambda: _rows(top)},
        after=sorted,
        also_cold=False,
    )


def _walk_names(tree: Tree) -> Work:
    top, entries = _repository(tree)
    return Work(
        "Walk with no stats",
        entries,
        {"walk(stat=False)": lambda: sum(len(n) for _, n, _ in batchdev.walk(top, stat=False))},
        {"os.walk": lambda: sum(len(some) + len(others) for _, some, others in os.walk(top))},
        also_cold=False,
    )


def _start(_: Tree) -> Work:
    """A linter starts afresh each time, so importing the package must cost it little."""

    def python(code: str) -> Way:
        return lambda: subprocess.check_output([sys.executable, "-c", code])

    return Work(
        "Start Python, import, and stat one file",
        1,
        {"stat_many": python("import batchdev; batchdev.stat_many(['/'])")},
        {"bare Python": python("pass")},
        also_cold=False,
    )


WORKS = {
    "list_repository": _list_repository,
    "columns": _columns,
    "walk_names": _walk_names,
    "start": _start,
}
