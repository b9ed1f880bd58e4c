"""Each job against a loop of the standard library, over generated trees."""

import os
import shutil
import tempfile
from contextlib import contextmanager

from hypothesis import given, strategies as st

import batchdev
from tests.jobs.support import free_descriptors, job, loop, read, write
from tests.jobs.trees import build, contents, names, seeded, trees

thread_counts = st.sampled_from([1, 2, 7, "auto"])


@contextmanager
def inside(tree):
    home, top = os.getcwd(), tempfile.mkdtemp(dir=".")
    os.chdir(top)
    try:
        yield build(".", tree)
    finally:
        os.chdir(home)
        shutil.rmtree(top)


def draw_paths(data, made):
    """Entries, and names in or through them, some of them enough times to be neighbours."""
    entries = st.sampled_from(made)
    paths = entries | names | st.tuples(entries, names).map(b"/".join)
    runs = st.tuples(paths | paths.map(os.fsdecode), st.sampled_from([1, 1, 2, 17]))
    drawn = data.draw(st.lists(runs, min_size=1, max_size=6))
    return [path for path, times in drawn for _ in range(times)]


def snapshot():
    found = {}
    for directory, subdirectories, files in os.walk(b"."):
        for path in (os.path.join(directory, name) for name in subdirectories + files):
            held = loop(os.readlink if os.path.islink(path) else read, [path])
            found[path] = os.lstat(path).st_mode, os.lstat(path).st_nlink, held
    return found


@seeded(100)
@given(trees, thread_counts, st.integers(1, 12), st.data())
def test_jobs_that_look(backend, tree, threads, free, data):
    def run(many, paths, **options):
        with free_descriptors(free):
            return job(many, paths, threads=threads, **options)

    with inside(tree) as made:
        paths = made + draw_paths(data, made)
        assert run(batchdev.read_many, paths) == loop(read, paths)
        assert run(batchdev.readlink_many, paths) == loop(os.readlink, paths)
        with batchdev.Sampler(paths) as sampler:
            assert job(sampler.sample) == loop(read, paths)
        assert run(batchdev.stat_many, paths) == loop(os.stat, paths)
        # Passing through a link may change its st_atime, so only the entries themselves.
        assert run(batchdev.stat_many, made, follow_symlinks=False) == loop(os.lstat, made)


@seeded(100)
@given(trees, st.data())
def test_jobs_that_change(backend, tree, data):
    with inside(tree) as made:
        pieces = data.draw(st.lists(contents, min_size=1, max_size=3))
        items = [(path, pieces[i % len(pieces)]) for i, path in enumerate(draw_paths(data, made))]
        doomed = draw_paths(data, made)
        expected = loop(lambda item: write(*item), items), loop(os.unlink, doomed), snapshot()
    with inside(tree):
        found = job(batchdev.write_many, items), job(batchdev.unlink_many, doomed), snapshot()
    assert found == expected


@seeded(50)
@given(thread_counts, st.integers(1, 12), st.booleans(), st.data())
def test_threads_that_change(backend, threads, free, atomic, data):
    """Each file has one name here, as threads keep the order only within a directory."""
    tree = {directory: {b"a": b"old", b"c": {}} for directory in (b"0", b"1", b"2", b"3")}
    paths = st.tuples(st.sampled_from([*tree, b"gone"]), names).map(b"/".join)
    items = data.draw(st.lists(st.tuples(paths, contents), min_size=10, max_size=40))
    doomed = data.draw(st.lists(st.sampled_from([path for path, _ in items]), max_size=20))
    with inside(tree):
        expected = loop(lambda item: write(*item), items), loop(os.unlink, doomed), snapshot()
    with inside(tree):
        with free_descriptors(free):
            written = job(batchdev.write_many, items, atomic=atomic, threads=threads)
            removed = job(batchdev.unlink_many, doomed, threads=threads)
        assert (written, removed, snapshot()) == expected
