"""Programs that nobody has changed, under `batchdev run` and without it."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy

import batchdev
from tests.vm import host

from . import slow
from .works import Tree, Way, Work

_RUN = (str(host.BUILD / "bin/batchdev"), "run", "--")
# Each request that the kernel's caches could have answered takes a millisecond.
_CACHING = (
    "--cache",
    *(f"--delay={call}:1000" for call in ("stat", "readlink", "readdir", "read")),
)
# A file server is also asked at each open, which no fetch can spare the command.
_ASKING = (*_CACHING, "--delay=open:1000")
_STARTS = 200

_WALK = """import os
print(sum(len(open(path, "rb").read()) for top, _, names in os.walk(".") for name in names
          if not os.path.islink(path := f"{top}/{name}")))"""
# Each runs in the top of its tree, and may write to OUT.
_PROGRAMS = {
    "tar c": ("tar", "cf", "OUT", "."),
    "grep -r": ("grep", "-rc", "needle"),
    "cp -a": ("cp", "-a", ".", "OUT"),
    "rsync -a": ("rsync", "-a", "./", "OUT"),
    "du": ("du", "-sb"),
    "os.walk": (sys.executable, "-SIc", _WALK),
    "git status": ("git", "--no-optional-locks", "status", "--porcelain"),
    "import numpy": (sys.executable, "-Bc", "import numpy; print(numpy.__version__)"),
}


def _temporary(tree: Tree, parent: Path) -> Path:
    return Path(tree.cleanup.enter_context(tempfile.TemporaryDirectory(dir=parent)))


def _compared(tree: Tree, program: str, top: Path, where: str, items: int) -> Work:
    output = _temporary(tree, Path("/dev/shm")) / "output"
    words = [str(output) if word == "OUT" else word for word in _PROGRAMS[program]]

    def way(*prefix: str) -> object:
        done = subprocess.run([*prefix, *words], cwd=top, stdout=subprocess.PIPE)
        return done.returncode, done.stdout

    def measure_and_remove(printed: object) -> object:
        size = batchdev.tree_size(output) if output.exists() else None
        subprocess.run(["rm", "-rf", output], check=True)
        return printed, size and size.apparent_size

    title = f"`{program}`, {items:,} entries{where}"
    ways: dict[str, Way] = {"batchdev run": partial(way, *_RUN)}
    return Work(
        title, items, ways, {"alone": way}, after=measure_and_remove, rounds=7, cold_rounds=3
    )


def _part(tree: Tree, name: str) -> Path:
    """A directory of Linux's source, since the whole would take minutes. Any, in another tree."""
    return Path(tree.top, name if os.path.isdir(f"{tree.top}/{name}") else tree.branch)


def _on_disk(program: str, tree: Tree) -> Work:
    top = _part(tree, "Documentation")
    return _compared(tree, program, top, "", sum(1 for _ in top.rglob("*")))


def _fill(backing: Path, program: str, part: Path) -> None:
    if program == "import numpy":
        for source in Path(numpy.__path__[0]).parent.glob("numpy*"):
            shutil.copytree(source, backing / source.name)
        return
    shutil.copytree(part, backing, symlinks=True, dirs_exist_ok=True)
    if program == "git status":
        # Or git would read the files that are as new as its index.
        for path in backing.rglob("*"):
            os.utime(path, (1, 1), follow_symlinks=False)
        for words in ("init", "-q"), ("add", "."):
            subprocess.run(["git", *words], cwd=backing, check=True)


def _on_slow_mount(
    program: str, tree: Tree, part: str = "fs", switches: tuple[str, ...] = _CACHING
) -> Work:
    backing, point = _temporary(tree, tree.scratch), _temporary(tree, tree.scratch)
    mount = tree.cleanup.enter_context(ExitStack())
    # The first mount only shows that one can be made, and the second gives the right answer.
    quick = iter([("--cache",)] * 2)

    def mount_afresh() -> None:
        mount.close()
        mount.enter_context(slow.mounted(backing, point, next(quick, switches)))

    mount_afresh()
    _fill(backing, program, _part(tree, part))
    where = " of a mock slow mount" + (", whose opens are slow too" * (switches == _ASKING))
    work = _compared(tree, program, point, where, sum(1 for _ in backing.rglob("*")))
    # Waiting varies little from run to run.
    return replace(work, before=mount_afresh, rounds=1, also_cold=False)


def _start(tree: Tree) -> Work:
    def way(*prefix: str) -> object:
        return {subprocess.call([*prefix, "true"]) for _ in range(_STARTS)}

    ways: dict[str, Way] = {"batchdev run": partial(way, *_RUN)}
    return Work(
        f"Start `true` {_STARTS} times", _STARTS, ways, {"alone": way}, also_cold=False, rounds=5
    )


WORKS: dict[str, Callable[[Tree], Work]] = {
    "run_tar": partial(_on_disk, "tar c"),
    "run_grep": partial(_on_disk, "grep -r"),
    "run_cp": partial(_on_disk, "cp -a"),
    "run_slow_tar": partial(_on_slow_mount, "tar c"),
    "run_slow_grep": partial(_on_slow_mount, "grep -r"),
    "run_slow_cp": partial(_on_slow_mount, "cp -a"),
    "run_slow_rsync": partial(_on_slow_mount, "rsync -a"),
    "run_slow_du": partial(_on_slow_mount, "du"),
    "run_slow_walk": partial(_on_slow_mount, "os.walk"),
    "run_slow_git": partial(_on_slow_mount, "git status", part="scripts"),
    "run_slow_import": partial(_on_slow_mount, "import numpy"),
    "run_slow_opens": partial(_on_slow_mount, "grep -r", part="scripts", switches=_ASKING),
    "run_start": _start,
}
