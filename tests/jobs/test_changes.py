"""The jobs that change names, modes and times, against loops of the standard library."""

import os
import stat
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

import batchdev
from tests.jobs.support import write
from tests.jobs.test_generated import inside, thread_counts
from tests.jobs.trees import names, seeded, trees

LONG_AGO = 1_500_000_000


def described(result):
    if isinstance(result, OSError):
        return type(result), result.errno, result.filename, result.filename2
    return result


def looped(function, items):
    results = []
    for item in items:
        try:
            results.append(function(*item))
        except OSError as error:
            results.append(described(error))
    return results


def batched(job, items, **options):
    return [described(result) for result in job(items, return_exceptions=True, **options)]


def snapshot(top=b"."):
    """It opens each directory up on its way, so that the tree can be removed."""
    found = {}
    for entry in list(os.scandir(top)):
        status = entry.stat(follow_symlinks=False)
        set_time = status.st_mtime_ns if status.st_mtime < LONG_AGO else None
        found[entry.path] = status.st_mode, status.st_nlink, set_time
        if entry.is_symlink():
            found[entry.path] += (os.readlink(entry.path),)
        elif stat.S_ISDIR(status.st_mode):
            os.chmod(entry.path, 0o700)
            found |= snapshot(entry.path)
        else:
            found[entry.path] += (status.st_size,)
    return found


def compare(tree, reference, job):
    outcomes = []
    for run in reference, job:
        with inside(tree):
            top = os.open(".", os.O_RDONLY)
            results = run()
            os.chmod(top, 0o700)
            os.close(top)
            outcomes.append((results, snapshot()))
    assert outcomes[0] == outcomes[1]


def few_paths(data, tree):
    """So few that items often meet, some of them under two spellings."""
    with inside(tree) as made:
        starts = st.sampled_from(made) | names
    paths = starts | st.lists(starts, min_size=2, max_size=3).map(b"/".join)
    drawn = data.draw(st.lists(paths, min_size=2, max_size=5))
    drawn += [b"./" + drawn[0], drawn[1] + b"/", drawn[0] + b"/a", drawn[0] + b"/a//b"]
    return st.sampled_from(drawn + [os.fsdecode(path) for path in drawn])


seconds = st.integers(-(10**6), 10**9) | st.floats(-1e6, 1e9)
SECOND_PARTS = {"chmod": st.integers(0, 0o7777), "utime": st.none() | st.tuples(seconds, seconds)}


@pytest.mark.host
@pytest.mark.parametrize("name", ["link", "symlink", "rename", "chmod", "utime"])
@seeded(15)
@given(trees, thread_counts, st.data())
def test_generated(name, tree, threads, data):
    paths = few_paths(data, tree)
    items = data.draw(st.lists(st.tuples(paths, SECOND_PARTS.get(name, paths)), max_size=20))
    call = partial(os.link, follow_symlinks=False) if name == "link" else getattr(os, name)
    expected = partial(looped, call, items)
    found = partial(batched, getattr(batchdev, f"{name}_many"), items, threads=threads)
    if name == "utime":
        # os.utime() leaves the filename out.
        compare(tree, lambda: errors_of(expected()), lambda: errors_of(found()))
    else:
        compare(tree, expected, found)


def errors_of(results):
    return [result and result[:2] for result in results]


def mkdir_by_pathlib(paths, **options):
    return errors_of(looped(lambda p: Path(os.fsdecode(p)).mkdir(**options), zip(paths)))


@pytest.mark.host
@seeded(30)
@given(trees, thread_counts, st.booleans(), st.booleans(), st.data())
def test_generated_mkdir(tree, threads, parents, exist_ok, data):
    paths = data.draw(st.lists(few_paths(data, tree), max_size=20))
    options = {"mode": 0o750, "parents": parents, "exist_ok": exist_ok}
    compare(
        tree,
        lambda: mkdir_by_pathlib(paths, **options),
        lambda: errors_of(batched(batchdev.mkdir_many, paths, threads=threads, **options)),
    )


@pytest.mark.parametrize("exist_ok", [False, True])
def test_mkdir_with_parents(backend, exist_ok):
    paths = ["a/b/c", "a/b", "a/b/c/d/", "file", "file/x/y", "n/./o//p", "q/.", "r/../s/t", "a/e"]
    options = {"mode": 0o700, "parents": True, "exist_ok": exist_ok}
    compare(
        {b"file": b""},
        lambda: mkdir_by_pathlib(paths, **options),
        lambda: errors_of(batched(batchdev.mkdir_many, paths, **options)),
    )


def test_each_job_from_descriptors(backend, here):
    numbers = range(10)
    batchdev.mkdir_many([f"d{n}" for n in numbers], dir_fd=here)
    batchdev.mkdir_many([f"d{n}/e/f" for n in numbers], dir_fd=here, parents=True)
    write("file")
    batchdev.link_many([("file", f"d{n}/hard") for n in numbers], dst_dir_fd=here)
    batchdev.symlink_many([("hard", f"d{n}/soft") for n in numbers], dir_fd=here)
    batchdev.link_many([("d0/soft", "followed")], src_dir_fd=here, follow_symlinks=True)
    batchdev.chmod_many([(f"d{n}/e", 0o700 + n) for n in numbers], dir_fd=here)
    times = [(f"d{n}/soft", (n, -n)) for n in numbers]
    batchdev.utime_many(times, ns=True, dir_fd=here, follow_symlinks=False)
    batchdev.rename_many([(f"d{n}", f"moved{n}") for n in numbers], src_dir_fd=here)
    assert os.lstat("followed").st_nlink == 12
    for n in numbers:
        link = os.lstat(f"moved{n}/soft")
        assert (link.st_atime_ns, link.st_mtime_ns) == (n, -n)
        assert os.path.samefile(f"moved{n}/soft", "file")
        assert os.stat(f"moved{n}/e").st_mode == stat.S_IFDIR | 0o700 + n
        assert os.listdir(f"moved{n}/e") == ["f"]


DIRECTORIES = [f"d{n}" for n in range(8)]
EACH = [(directory, n) for directory in DIRECTORIES for n in range(60)]
# In each, items far apart depend on each other, and their directories are spelt differently.
DEPENDENT = {
    "two spellings": ("symlink", [(d, f"{d}/../d0/{n}") for d, n in EACH]),
    "chain of links": ("link", [(f"d{int(d[1]) - 1}/{n}", f"{d}/{n}") for d, n in EACH[60:]]),
    "through a new link": (
        "symlink",
        [("x", f"d1/{n}") for n in range(200)]
        + [("../d2", "d1/link")]
        + [("x", f"d1/link/{n}") for n in range(200)],
    ),
    "chain of renames": ("rename", [(f"d{int(d[1]) - 1}/{n}", f"{d}/{n}") for d, n in EACH[60:]]),
    "one file": ("chmod", [(f"{d}/../d0/{n}", 0o600 + int(d[1])) for d, n in EACH]),
    "independent": ("link", [(f"d0/{n}", f"{d}/{n}") for d, n in EACH[60:]]),
}


@pytest.mark.host
@pytest.mark.parametrize("case", DEPENDENT)
def test_threads_keep_the_outcome(case):
    name, items = DEPENDENT[case]
    tree = {directory.encode(): {} for directory in DIRECTORIES}
    tree[b"d0"] = {b"%d" % n: b"x" * n for n in range(0 if case == "two spellings" else 60)}
    job = getattr(batchdev, f"{name}_many")
    compare(tree, lambda: looped(getattr(os, name), items), lambda: batched(job, items, threads=8))


@pytest.mark.host
def test_children_follow_their_parents_with_threads():
    paths = ["/".join([f"top{n}", *"abcd"[:depth]]) for depth in range(5) for n in range(50)]
    assert batchdev.mkdir_many(paths, threads=8) == [None] * len(paths)
    assert all(map(os.path.isdir, paths))


def test_first_failure_is_raised_after_every_item():
    with pytest.raises(FileNotFoundError) as caught:
        batchdev.symlink_many([("a", Path("missing/b")), ("c", "d")])
    assert (caught.value.filename, caught.value.filename2) == ("a", "missing/b")
    assert os.readlink("d") == "c"
    (error,) = batchdev.chmod_many([("missing", 0)], return_exceptions=True)
    assert (error.filename, error.filename2) == ("missing", None)


@pytest.mark.parametrize(
    ("job", "good", "bad", "error"),
    [
        (batchdev.rename_many, "new", "ab", TypeError),
        (batchdev.rename_many, "new", ("a", "b", "c"), ValueError),
        (batchdev.link_many, "new", ("a", 1), TypeError),
        (batchdev.symlink_many, "new", ("a", "b\0"), ValueError),
        (batchdev.chmod_many, 0, ("a", "644"), TypeError),
        (batchdev.chmod_many, 0, ("a", 1 << 40), OverflowError),
        (batchdev.utime_many, (1, 1), ("a", 1), TypeError),
        (batchdev.utime_many, (1, 1), ("a", (1, float("nan"))), ValueError),
        (batchdev.utime_many, (1, 1), ("a", (1e30, 1)), OverflowError),
        (partial(batchdev.utime_many, ns=True), (1, 1), ("a", (1.5, 1)), TypeError),
    ],
)
def test_wrong_item(job, good, bad, error):
    write("file")
    before, items = snapshot(), [("file", good), bad]
    with pytest.raises(error):
        job(items)
    assert snapshot() == before
    with pytest.raises(error):
        job(iter(items))
    assert snapshot() != before
