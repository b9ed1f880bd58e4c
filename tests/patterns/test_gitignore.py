"""gitignore=True in each job, and the files of rules themselves."""

import errno
import os
import resource
from pathlib import Path

import pytest

import batchdev
from tests.patterns.git import by_scan, init, write
from tests.trees.support import below, make, make_links, make_wide, opens_in, unprivileged

pytestmark = pytest.mark.usefixtures("no_leaks")


def by_walk(top, **options):
    listings = batchdev.walk(top, gitignore=True, **options)
    return sorted(f"{path}/{name}" for path, names, _ in listings for name in names)


JOBS = {
    "scan": lambda **options: batchdev.scan("top", gitignore=True, **options).paths(),
    "walk": lambda **options: by_walk("top", **options),
    "tree_size": lambda **options: batchdev.tree_size("top", gitignore=True, **options),
    "copytree": lambda **options: batchdev.copytree(
        "top", "copy", gitignore=True, dirs_exist_ok=True, **options
    ),
}


def test_every_job_leaves_out_the_same():
    init("top")
    make("top/a.c", "top/a.o", "top/build/b", "top/src/build", "top/src/kept.o", "top/notes")
    write("top/.gitignore", ".gitignore\n*.o\nbuild/\n")
    write("top/src/.gitignore", "!kept.o\n")
    with opens_in("top") as opened:
        found = {name: job(exclude=["notes"]) for name, job in JOBS.items()}
    kept = ["top/a.c", "top/src", "top/src/build", "top/src/kept.o"]
    assert sorted(found["scan"]) == found["walk"] == kept
    assert found["tree_size"][2:] == (3, 2)
    assert below("copy") == [path.replace("top", "copy") for path in kept]
    assert not opened & {"build", ".git"}


def test_a_copy_may_go_where_git_does_not_look():
    init("top")
    make("top/a", "top/sub/")
    write("top/sub/.gitignore", "/out/\n")
    for copy in "top/out/copy", "top/sub/in/out":
        with pytest.raises(OSError, match="into itself"):
            batchdev.copytree("top", copy, gitignore=True)
    assert by_walk("top") == ["top/a", "top/sub", "top/sub/.gitignore"]
    batchdev.copytree("top", "top/sub/out/copy", gitignore=True)
    assert sorted(os.listdir("top/sub/out/copy")) == ["a", "sub"]
    batchdev.copytree("top", "top/sub/other", exclude=["sub/{out,other}/"])
    assert os.listdir("top/sub/other/sub") == [".gitignore"]


def test_rules_reach_every_thread_and_every_part_of_a_large_directory():
    make_wide("top", 20, 12)
    make_links("top/large", 3000)
    write("top/.gitignore", ".*\n/*/below/*\n!/*/below/1?\n")
    write("top/large/.gitignore", "*\n!2999\n")
    expected = [f"{branch}/below/{name}" for branch in range(20) for name in (10, 11)]
    assert by_scan("top", threads=4) == sorted([*expected, "large/2999"])


def test_the_repository_is_found_from_a_descriptor_and_after_chdir():
    init("top")
    make("top/sub/a", "top/sub/b", "elsewhere/top/sub/")
    write("top/.gitignore", "/sub/a\n")
    fd = os.open("top", os.O_PATH)
    scans = (
        batchdev.scan("sub", dir_fd=fd, gitignore=True),
        batchdev.scan("top/sub", gitignore=True),
    )
    os.chdir("elsewhere")
    assert [each.paths() for each in scans] == [["sub/b"], ["top/sub/b"]]
    os.close(fd)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("\ufeffa\r\nb\r\n", ["b ", "c"]),
        ("a  \n\n#c\nb\\ ", ["b", "c"]),
        ("a\nb\r", ["b ", "c"]),
        ("[a\n{a,b}\n c", ["a", "b", "b ", "c"]),
    ],
)
def test_files_as_people_save_them(text, left):
    make("top/a", "top/b", "top/b ", "top/c")
    write("top/.gitignore", text)
    assert by_scan("top") == [".gitignore", *left]


def test_what_is_no_regular_file_has_no_rules():
    make("top/fifo/a", "top/link/a", "top/directory/.gitignore/a")
    os.mkfifo("top/fifo/.gitignore")
    write("rules", "a\n")
    os.symlink("../../rules", "top/link/.gitignore")
    assert by_scan("top") == ["directory/.gitignore/a", "fifo/a", "link/.gitignore", "link/a"]


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize(
    "rules", ["top/sub/.gitignore", "top/.git/info/exclude", "home/.gitconfig"]
)
def test_rules_that_cannot_be_read_are_a_failure(job, rules):
    init("top")
    make("top/sub/secret")
    write(rules, "")
    errors = []
    with unprivileged({rules: 0}):
        if rules.startswith("home") and not os.access(os.environ["HOME"], 0, effective_ids=True):
            os.environ["HOME"] = "/proc/self/cwd/home"
        with pytest.raises(PermissionError):
            JOBS[job]()
        found = JOBS[job](onerror=errors.append)
    (error,) = errors
    assert (error.errno, os.path.samefile(error.filename, rules)) == (errno.EACCES, True)
    assert "secret" not in str([found, below("copy")])


@pytest.mark.host
def test_many_rules():
    forms = "file{}", "*.x{}", "y{}*", "/sub/{}/", "**/z{}/*", "*w{}w*"
    lines = (form.format(number) for number in range(40_000) for form in forms)
    write("top/.gitignore", "\n".join(lines))
    make(
        "top/file39999", "top/a.x7", "top/y8a", "top/sub/9/a", "top/z1/a", "top/aw5wa", "top/sub/1"
    )
    assert by_scan("top") == [".gitignore", "sub/1"]


@pytest.mark.host
@pytest.mark.parametrize(("line", "count"), [(b"#", (32 << 20) + 1), (b"a\n", 2_000_001)])
def test_too_many_rules_are_refused(line, count):
    make("top/")
    Path("top/.gitignore").write_bytes(line * count)
    with pytest.raises(OSError, match=r"File too large: 'top/\.gitignore'"):
        by_scan("top")


def test_few_descriptors_are_enough():
    for path in "top/a/b/c/d", "top/a/e/f", "top/g":
        init(path)
        write(f"{path}/.gitignore", ".*\n")
        make(f"{path}/kept")
    expected = by_scan("top")
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    taken = [os.open(".", os.O_PATH) for _ in range(4)]
    for fd in taken:
        os.close(fd)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(taken) + 1, before[1]))
    try:
        found = by_scan("top")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)
    assert found == expected == ["a/b/c/d/kept", "a/e/f/kept", "g/kept"]
