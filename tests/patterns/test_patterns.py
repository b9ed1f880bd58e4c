"""The syntax of include and exclude."""

import os
import random
import re
import subprocess
import sys

import pytest

import batchdev
from tests.fuse.fixture import fuse  # noqa: F401
from tests.trees.support import below, make, opens_in

pytestmark = pytest.mark.usefixtures("no_leaks")

FILES = ["a.py", "a.c", "b.h", "tools/t.py", "tools/x/u.py", "tools/x/v.c", "src/tools/w.py"]


def found(**options):
    return sorted(path[4:] for path in batchdev.scan("top", **options).paths())


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.{c,h}", "a.c b.h tools/x/v.c"),
        ("*.{h}", "b.h"),
        ("{a.{py,c},b*}", "a.c a.py b.h"),
        ("a.c{,c}", "a.c"),
        ("tools", "src/tools tools"),
        ("/tools", "tools"),
        ("./*.py", "a.py"),
        ("tools/*", "tools/t.py tools/x"),
        ("tools/*/", "tools/x"),
        ("*/*.py", "tools/t.py"),
        ("tools/**", "tools/t.py tools/x tools/x/u.py tools/x/v.c"),
        ("tools/**/*.py", "tools/t.py tools/x/u.py"),
        ("**/tools/*.py", "src/tools/w.py tools/t.py"),
        ("**/**/x", "tools/x"),
        ("tools/**.py", "tools/t.py"),
        ("{x,a.c}/", "tools/x"),
        ("{tools/x,src/*}/*.py", "src/tools/w.py tools/x/u.py"),
        ("{src/**/*.py,*.c}", "a.c src/tools/w.py"),
        ("[^/].c", "a.c tools/x/v.c"),
        ("!a.c", ""),
    ],
)
def test_paths_and_choices(pattern, expected):
    make(*(f"top/{path}" for path in FILES))
    assert found(include=[pattern]) == expected.split()
    gone = tuple(f"top/{path}/" for path in expected.split())
    left = [path[4:] for path in below("top") if not f"{path}/".startswith(gone)]
    assert found(exclude=[pattern]) == left


def test_every_job_takes_the_same_patterns():
    make(*(f"top/{path}" for path in FILES))
    exclude = ["/tools/**/*.py", "*.{c,h}", "a.py/", "src/tools/"]
    left = ["a.py", "src", "tools", "tools/x"]
    assert found(exclude=exclude) == left
    walked = batchdev.walk("top", exclude=exclude)
    assert sorted(f"{path}/{name}"[4:] for path, names, _ in walked for name in names) == left
    assert batchdev.tree_size("top", exclude=exclude)[2:] == (1, 4)
    batchdev.copytree("top", "copy", exclude=exclude)
    assert below("copy") == [f"copy/{path}" for path in left]


def test_a_link_to_a_directory_is_no_directory():
    make("top/real/")
    os.symlink("real", "top/link")
    assert found(include=["*/"]) == ["real"]


def test_only_directories_that_can_hold_a_match_are_opened():
    make(*(f"top/{path}" for path in FILES))
    with opens_in("top") as opened:
        found(include=["tools/**/*.py"])
    assert opened == {"tools"}
    with opens_in("top/tools") as opened:
        found(include=["tools/*"])
    assert opened == set()


def test_quoted_braces_are_text():
    make("top/{a,b}", "top/a", "top/a,b")
    assert found(include=["\\{a,b\\}"]) == found(include=["[{]*"]) == ["{a,b}"]
    assert found(include=["{a\\,b,c}"]) == found(include=["{a[,]b,c}"]) == ["a,b"]


def test_characters_and_bytes():
    make("top/é", "top/😀", "top/ab", "top/\udcfe", "top/é\udcfe")
    assert found(include=["?"]) == ["é", "\udcfe", "😀"]
    assert found(include=["??"]) == ["ab"]
    assert found(include=["*??"]) == ["ab", "é\udcfe"]
    assert found(include=["[à-ü]"]) == found(include=["[[:lower:]]"]) == ["é"]
    assert found(include=[b"*\xfe"]) == ["é\udcfe", "\udcfe"]


@pytest.mark.host
@pytest.mark.parametrize("locale", ["C", "xx_XX.UTF-8"])
def test_the_locale_does_not_matter(locale):
    make("top/é")
    program = "import batchdev; assert batchdev.scan(b'top', include=['?']).paths()"
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"LC_ALL": locale}, check=True)


@pytest.mark.parametrize(
    "pattern",
    [
        *("[a", "[]", "[z-a]", "[[:wrong:]]", "a\\", "a\\/", "{a,b", "a}", "/", "a//b", "../a"),
        *("a/./b", "{" * 17 + "}" * 17, "{a,b}" * 257, "{a/,b/}" * 40),
        pytest.param("a" * 65537, id="long"),
    ],
)
def test_a_malformed_pattern_is_named(pattern):
    for keyword in "include", "exclude":
        with pytest.raises(ValueError, match=re.escape(repr(pattern)[:50])):
            batchdev.scan("top", **{keyword: ["fine", pattern]})


@pytest.mark.parametrize("lone", ["*.c", b"*.c"])
def test_a_lone_string_is_not_taken_letter_by_letter(lone):
    make("top/a.c")
    for job in batchdev.scan, batchdev.walk, batchdev.tree_size:
        with pytest.raises(TypeError):
            job("top", exclude=lone)


def test_no_pattern_takes_exponential_time():
    long, deep = "a" * 250, "/".join("a" * 60)
    make(f"top/{long}", f"top/{deep}")
    for pattern in "*a" * 100 + "*[b]", "{a,aa,*}" * 200 + "[b]", "**/a/" * 30 + "**/b":
        assert found(include=[pattern]) == []
    assert found(include=["{a,b}" * 250]) == [long]
    assert len(found(include=["**/a/" * 30 + "**/a"])) == 30


def random_glob(rng, depth=0):
    """A component of a pattern, and a regular expression for the same."""
    simple = {"a": "a", "b": "b", "é": "é", "?": "[^/]", "[!a]": "[^a/]", "*b": "[^/]*b"}
    simple |= {"a*a": "a[^/]*a"}
    glob = regex = ""
    for _ in range(rng.randint(1, 3)):
        if depth < 2 and rng.random() < 0.3:
            globs, regexes = zip(*(random_glob(rng, depth + 1) for _ in range(4)), strict=True)
            glob, regex = f"{glob}{{{','.join(globs)}}}", f"{regex}(?:{'|'.join(regexes)})"
        else:
            piece = rng.choice(list(simple))
            glob, regex = glob + piece, regex + simple[piece]
    return glob, regex


@pytest.mark.host
def test_random_patterns_against_regular_expressions():
    rng = random.Random(0)
    names = ["".join(rng.choices("abé", k=rng.randint(1, 5))) for _ in range(40)]
    make(*(f"top/{'/'.join(rng.choices(names, k=4))}/" for _ in range(60)))
    paths = [path[4:] for path in below("top")]
    for _ in range(300):
        globs, regexes = [], []
        for _ in range(rng.randint(1, 4)):
            parts = [random_glob(rng) for _ in range(rng.randint(1, 2))]
            gaps = [rng.choice([("/", "/"), ("/**/", "/(?:.*/)?")]) for _ in parts]
            pieces = [piece for pair in zip(gaps, parts, strict=True) for piece in pair]
            globs.append("".join(glob for glob, _ in pieces))
            regexes.append("".join(regex for _, regex in pieces))
        matches = re.compile("|".join(regexes)).fullmatch
        assert found(include=globs) == [path for path in paths if matches(f"/{path}")], globs


@pytest.mark.root
def test_listings_with_no_types(fuse):  # noqa: F811
    os.symlink(fuse("--no-d-type").path, "top")
    make("top/a/x", "top/b/x/y", "top/b/z")
    assert found(include=["x/"]) == ["b/x"]
    assert found(exclude=["x/"]) == ["a", "a/x", "b", "b/z"]
    listings = batchdev.walk("top", exclude=["x/"], stat=False)
    assert sorted(name for _, names, _ in listings for name in names) == ["a", "b", "x", "z"]
    for top in "top/a", "top/b":
        batchdev.rmtree(top, exclude=["x/"])
    assert found() == ["b", "b/x", "b/x/y"]
