"""Random trees and rules, against git. REPOSITORIES= says how many, and SEED= the first."""

import os
import random
import re
import shutil

import pytest

from tests.patterns.git import by_git, by_scan, init, write
from tests.trees.support import make

pytestmark = pytest.mark.host

REPOSITORIES = int(os.environ.get("REPOSITORIES", "200"))
NAMES = [
    *("a", "b", "ab", "ba", "aab", "A", "Ab", "a.c", "b.c", "a.o", ".a", "é", "aé", "\udcff"),
    *("a b", "a ", "#a", "!a", "*", "?", "[a]", "{a,b}", "a\\", "-", "]", "1", "a\r", "\t", "\v"),
]
PIECES = [
    *["a", "b", "*", "*", "/", "/", "**", "?"] * 3,
    *("**/", "/**", "/**/", "***", "A", ".c", ".", "é", "\udcc3", "{a,b}", " ", "\r", "\0", "\t"),
    *("[ab]", "[!a]", "[^b]", "[a-c]", "[A-C]", "[c-a]", "[A]", "[é]", "[]]", "[a-]", "[--a]"),
    *("[a/]", "[\\]]", "[+-\\]]", "[", "]", "[:", ":]", "-", "!", "#", "[[:a]", "[[::]]"),
    *(f"[[:{name}:]]" for name in ("alpha", "upper", "digit", "space", "punct", "wrong")),
    *("\\", "\\ ", "\\*", "\\!", "\\#", "\\a", "\\A", "\\/", "\\\\"),
]


def crosses_after_plain_start():
    """Whether this git lets the ** of a**/b cross directories, as 2.39 does."""
    init("probe")
    make("probe/a/x/b")
    write("probe/.gitignore", "a**/b\n")
    return "a/x/b" not in by_git("probe")


def blurred(rng, name):
    """A glob that is likely to match the name."""
    cut = rng.randrange(len(name) + 1)
    quoted = re.sub(r"[][*?\\ #!]", r"\\\g<0>", name)
    starred = f"{name[:cut]}*", f"*{name[cut:]}", f"{name[:cut]}**", f"*{name[cut : cut + 2]}*"
    marked = f"{name[:cut]}?{name[cut + 1 :]}"
    return rng.choice([name, quoted, quoted, "*", "**", *starred, marked, name.swapcase()])


def rule(rng, paths):
    if not paths or rng.random() < 0.4:
        pattern = "".join(rng.choices(PIECES, k=rng.randint(1, 5)))
    else:
        parts = rng.choice(paths).split("/")[rng.choice([0, 0, 1, -1]) :]
        pattern = "/".join(blurred(rng, part) for part in parts if part)
    before = rng.choice(["", "", "!"]) + rng.choice(["", "", "", "/", "**/"])
    return before + pattern + rng.choice([""] * 6 + ["/", "/", "/**", " ", "/ "])


def rules(rng, paths, is_usable):
    lines = filter(is_usable, (rule(rng, paths) for _ in range(rng.randint(1, 7))))
    end = rng.choice(["\n", "\n", "\r\n"])
    return rng.choice(["", "", "\ufeff"]) + end.join(lines) + rng.choice([end, "", end[0]])


def grow(rng, directory, depth, directories, is_usable):
    """Fill a directory, and return the paths below it."""
    paths = []
    make(f"{directory}/")
    directories.append(directory)
    for name in rng.sample(NAMES[: rng.choice([6, len(NAMES)])], rng.randint(2, 5)):
        path = f"{directory}/{name}"
        paths.append(name)
        if rng.random() < 0.7 - 0.2 * depth:
            paths += [
                f"{name}/{each}" for each in grow(rng, path, depth + 1, directories, is_usable)
            ]
        elif rng.random() < 0.1:
            os.symlink(".", path)
        else:
            make(path)
    if rng.random() < (0.3 if depth else 0.9):
        write(f"{directory}/.gitignore", rules(rng, paths, is_usable))
    if not depth or rng.random() < 0.03:
        init(directory)
        if rng.random() < 0.3:
            write(f"{directory}/.git/info/exclude", rules(rng, paths, is_usable))
        if rng.random() < 0.2:
            write(f"{directory}/.git/config", "[core]\nignoreCase\n")
    return paths


@pytest.mark.timeout(100 + REPOSITORIES)
def test_random_repositories():
    first = int(os.environ.get("SEED", "0"))
    crosses = crosses_after_plain_start()

    def is_usable(line):
        return crosses or not re.match(r"[^*?[\\]*[^*?[\\/]\*\*", line)

    for seed in range(first, first + REPOSITORIES):
        rng, directories = random.Random(seed), []
        paths = grow(rng, "top", 0, directories, is_usable)
        write("home/.config/git/ignore", rules(rng, paths, is_usable) * (seed % 4 == 0))
        for top in "top", rng.choice(directories):
            assert by_scan(top, threads=1 + seed % 3) == by_git(top), f"SEED={seed}"
        shutil.rmtree("top")
