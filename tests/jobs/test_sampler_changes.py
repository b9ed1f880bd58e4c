"""Sampler.add(), remove() and update()."""

import pickle
import random
from pathlib import Path

import pytest

import batchdev
from tests.jobs.support import job, loop, open_descriptors, read, write

HOLDABLE = [f"/proc/self/{name}" for name in ("comm", "cmdline", "limits", "cgroup")]


def test_follows_a_list(backend):
    write("file", b"text")
    choices = [*HOLDABLE, "file", "missing", "/proc/0/stat"]
    chance, paths = random.Random(1), []
    with batchdev.Sampler([]) as sampler:
        for adding in [0.9] * 4 + [0.1] * 4 + [0.8] * 3:
            for _ in range(7):
                if chance.random() < adding or not paths:
                    paths.append(chance.choice(choices))
                    sampler.add(paths[-1])
                else:
                    path = chance.choice(paths)
                    del paths[-1 - paths[::-1].index(path)]
                    sampler.remove(path)
            assert sampler.paths == paths
            assert job(sampler.sample) == loop(read, paths)


def test_update_follows_the_order_given(backend):
    write("file", b"text")
    choices = [*HOLDABLE, "file", b"file", "missing", "/proc/0/stat"]
    chance = random.Random(1)
    with batchdev.Sampler([]) as sampler:
        for _ in range(12):
            paths = chance.choices(choices, k=chance.randrange(24))
            sampler.update([*paths, "file"])
            sampler.remove("file")
            assert sampler.paths == paths
            assert job(sampler.sample) == loop(read, paths)


def test_update_changes_only_the_difference(backend):
    with batchdev.Sampler(HOLDABLE * 3) as sampler:
        held = open_descriptors()
        with pytest.raises(TypeError):
            sampler.update([HOLDABLE[0], 3])
        sampler.update(reversed((HOLDABLE * 3)[1:]))
        assert len(held - open_descriptors()) == 1
        with batchdev.Report() as report:
            sampler.sample()
        assert report.calls == 11


def test_the_other_files_stay_open(backend):
    with batchdev.Sampler(HOLDABLE * 3) as sampler:
        held = open_descriptors()
        sampler.remove(HOLDABLE[1])
        assert len(held - open_descriptors()) == 1
        sampler.add("/proc/self/statm")
        with batchdev.Report() as report:
            sampler.sample()
        assert report.calls == 12 + 1
        assert len(open_descriptors()) == len(held)


@pytest.mark.host
def test_many_changes_between_samples():
    with batchdev.Sampler(HOLDABLE * 2) as sampler:
        for number in range(5000):
            sampler.add(str(number))
            if number >= 3:
                sampler.remove(str(number - 3))
        assert job(sampler.sample) == loop(read, [*HOLDABLE * 2, "4997", "4998", "4999"])


def test_spellings_and_mistakes():
    sampler = batchdev.Sampler(["a", b"b"])
    sampler.remove(Path("b"))
    sampler.add(Path("c"))
    with pytest.raises(ValueError, match="not in the sampler"):
        sampler.remove("./a")
    with pytest.raises(ValueError, match="null"):
        sampler.add("a\0")
    with pytest.raises(TypeError):
        sampler.add(3)
    assert pickle.loads(pickle.dumps(sampler)).paths == ["a", "c"]
    sampler.close()
    for change in sampler.add, sampler.remove:
        with pytest.raises(ValueError, match="closed"):
            change("a")


def test_change_that_is_cut_short_leaves_results_and_paths_alike(monkeypatch):
    def interrupt(_result):
        raise KeyboardInterrupt

    with batchdev.Sampler(HOLDABLE) as sampler:
        for change in sampler.add, sampler.remove:
            with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
                patch.setattr(batchdev._core.library, "checked", interrupt)
                change(HOLDABLE[0])
            assert job(sampler.sample) == loop(read, sampler.paths)
