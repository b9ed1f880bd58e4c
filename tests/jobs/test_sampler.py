import os
import pickle
import resource
import subprocess

import pytest

import batchdev
from tests.jobs.support import job, loop, meanwhile, open_descriptors, read, soft_limit, write


def test_each_sample_is_what_reading_gives_now(backend):
    paths = ["/proc/self/comm", "file", "/proc/version", "later", "/proc", "/proc/gone"]
    paths += ["/sys/devices/system/cpu/online", "/proc/self/comm"]
    name = read(paths[0])
    try:
        with batchdev.Sampler(iter(paths)) as sampler:
            for turn in (b"first", b"2nd", b"x" * 70_000):
                write(paths[0], turn[:15])
                write("next", turn)
                os.replace("next", "file")
                assert job(sampler.sample) == loop(read, paths)
                write("later", turn)
    finally:
        write(paths[0], name.rstrip())


def test_held_files_take_two_calls_each(backend):
    with batchdev.Sampler(["/proc/self/stat"] * 10) as sampler, batchdev.Report() as report:
        sampler.sample()
    assert (report.calls, report.backend) == (20, backend)


def test_process_that_runs_a_new_program_and_then_goes(backend):
    command = ["sh", "-c", "echo; read _; exec cat"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as child:
        paths = [f"/proc/{child.pid}/{name}" for name in ("comm", "environ", "cmdline")]
        paths += ["/proc/version"]
        with batchdev.Sampler(paths) as sampler:
            child.stdout.readline()
            assert sampler.sample() == loop(read, paths)
            child.stdin.write(b"\necho\n")
            child.stdout.readline()
            assert sampler.sample() == loop(read, paths)
            child.communicate()
            assert job(sampler.sample) == loop(read, paths)
            with pytest.raises(FileNotFoundError) as caught:
                sampler.sample()
        assert caught.value.filename == paths[0]


def test_pseudo_file_of_many_pages(backend):
    with batchdev.Sampler(["/proc/self/maps"]) as sampler:
        (maps,) = sampler.sample()
    assert len(maps) > 4096
    assert maps.splitlines()[-1] == read("/proc/self/maps").splitlines()[-1]


def test_fifo_is_opened_only_to_be_read(backend):
    os.mkfifo("fifo")
    with batchdev.Sampler([os.path.abspath("fifo")]) as sampler:
        for data in (b"one", b"two"):
            with meanwhile(lambda data=data: write("fifo", data)):
                assert sampler.sample() == [data]


def test_samplers_leave_half_of_the_descriptors(backend):
    paths = ["/proc/version"] * 100
    before = open_descriptors()
    with (
        soft_limit(resource.RLIMIT_NOFILE, 64),
        batchdev.Sampler(paths) as first,
        batchdev.Sampler(paths) as second,
    ):
        assert first.sample() == second.sample() == [read(paths[0])] * 100
        assert max(map(int, open_descriptors() - before)) == 31


def test_closed_sampler():
    sampler = batchdev.Sampler(["/proc/version"])
    assert pickle.loads(pickle.dumps(sampler)).sample() == sampler.sample()
    sampler.close()
    sampler.close()
    with pytest.raises(ValueError, match="closed"):
        sampler.sample()
