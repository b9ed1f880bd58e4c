"""Seeded pairs of trees, and a real one, with rsync as the judge."""

import os
import random
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

import batchdev
from tests.conftest import CHECKOUT, GUEST
from tests.copying.support import LONG_AGO, entries, snapshot

from .support import ACCESS, DEFAULT, NOTE, acl, changes, rsync_would, stamps

NAMES = ["a", "b", "c", "d.o", "e f", "\n\x1b", "\udcff", "n" * 255]
IS_ROOT = os.geteuid() == 0


def grow(rng, top, files, depth=0):
    os.mkdir(top)
    for name in rng.sample(NAMES, rng.randrange(not depth, len(NAMES))):
        path, kind = f"{top}/{name}", rng.randrange(12)
        if kind < 4 and depth < 3:
            grow(rng, path, files, depth + 1)
            continue
        if kind == 4:
            os.symlink(rng.choice(["a", "..", "nowhere"]), path)
        elif kind == 5:
            kinds = [stat.S_IFIFO, stat.S_IFSOCK] + [stat.S_IFCHR] * IS_ROOT
            os.mknod(path, rng.choice(kinds) | 0o600, os.makedev(1, rng.choice([3, 5])))
        elif kind < 8 and files:
            os.link(rng.choice(files), path, follow_symlinks=False)
        else:
            # The size tells the contents, which only a checksum would otherwise show.
            Path(path).write_bytes(b"x" * rng.choice([0, 1, 5, 200_000]))
        files.append(path)


def decorate(rng, path):
    mode = os.lstat(path).st_mode
    if IS_ROOT and rng.random() < 0.3:
        os.lchown(path, rng.choice([0, 7]), rng.choice([0, 8]))
    if (stat.S_ISDIR(mode) or stat.S_ISREG(mode)) and rng.random() < 0.3:
        os.chmod(path, 0o700)
        os.setxattr(path, NOTE + rng.choice("ab"), rng.choice([b"", b"1", b"2"]))
    if not stat.S_ISLNK(mode) and rng.random() < 0.5:
        modes = [0o755, 0o2770, 0o1777] if stat.S_ISDIR(mode) else [0o644, 0o400, 0o6755]
        os.chmod(path, rng.choice(modes))
    for name in [ACCESS] * (not stat.S_ISLNK(mode)) + [DEFAULT] * stat.S_ISDIR(mode):
        if rng.random() < 0.15:
            os.setxattr(path, name, acl(rng.choice([5, 6])))
    when = rng.choice([LONG_AGO, LONG_AGO, LONG_AGO + 1, LONG_AGO // 10**9 * 10**9])
    os.utime(path, ns=(0, when), follow_symlinks=False)


def random_tree(seed, top):
    rng = random.Random(seed)
    grow(rng, top, [])
    for path in [top, *entries(top)]:
        decorate(rng, path)


@pytest.mark.parametrize("seed", range(4 if GUEST else 60))
@pytest.mark.usefixtures("backend", "in_memory", "no_leaks")
def test_random_pairs(seed):
    random_tree(seed, "src")
    if seed % 2:
        random_tree(seed + 1000, "dst")
    elif seed % 8:
        # The same but for a few things, as after an earlier run.
        random_tree(seed, "dst")
        rng = random.Random(seed)
        for path in entries("dst"):
            if rng.random() < 0.3:
                decorate(rng, path)
    os.makedirs("dst", exist_ok=True)
    subprocess.run(["cp", "-al", "dst", "older"], check=True) if seed % 3 == 0 else os.mkdir(
        "older"
    )
    source, older, before = snapshot("src"), snapshot("older"), stamps("dst")
    options = {"delete": True, "threads": 1 + seed % 4, "checksum": seed % 5 == 0}

    foretold = changes(dry_run=True, **options)
    assert stamps("dst") == before
    made = changes(**options)
    assert made == foretold or options["threads"] > 1
    assert rsync_would() == []
    assert snapshot("dst") == snapshot("src") == source
    assert snapshot("older") == older

    before = stamps("dst")
    assert batchdev.sync("src", "dst", **options) == (0, 0, 0, len(source), 0)
    assert stamps("dst") == before


@pytest.mark.host
def test_a_real_tree():
    shutil.copytree(CHECKOUT / "libbatchdev", "dst")
    batchdev.sync(CHECKOUT / "driver", "dst", delete=True)
    assert rsync_would(CHECKOUT / "driver") == []
    batchdev.sync("/usr/include", "dst", delete=True)
    assert rsync_would("/usr/include", "dst", *["--no-o", "--no-g"] * (not IS_ROOT)) == []
    assert changes("/usr/include", delete=True) == []
