import os
import pickle
import resource
import signal
import subprocess
import sys

import pytest

import batchdev
from tests.jobs.support import (
    job,
    loop,
    make_files,
    meanwhile,
    open_descriptors,
    read,
    soft_limit,
    write,
)


def test_each_sample_is_what_reading_gives_now(backend):
    paths = ["/proc/self/comm", "file", "/proc/version", "later", "/proc", "/proc/gone"]
    paths += ["/sys/devices/system/cpu/online", *["/proc/self/comm"] * 8]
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


def test_held_files_take_one_call_each(backend):
    with batchdev.Sampler(["/proc/self/stat"] * 10) as sampler, batchdev.Report() as report:
        sampler.sample()
    assert (report.calls, report.backend) == (10, backend)


def test_process_that_runs_a_new_program_and_then_goes(backend):
    command = ["sh", "-c", "echo; read _; exec cat"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as child:
        paths = [f"/proc/{child.pid}/{name}" for name in ("comm", "environ", "cmdline")]
        paths = [*paths, "/proc/version"] * 4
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


def test_held_file_that_outgrows_its_room(backend):
    script = f'echo; read _; exec sh -c "echo; read _" {"x" * 5000}'
    with subprocess.Popen(
        ["sh", "-c", 'echo; read _; exec sh -c "$SCRIPT"'],
        env={**os.environ, "SCRIPT": script},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    ) as child:
        paths = [f"/proc/{child.pid}/cmdline", "/proc/self/comm"] * 4
        with batchdev.Sampler(paths) as sampler:
            for _ in range(3):
                child.stdout.readline()
                assert sampler.sample() == loop(read, paths)
                child.stdin.write(b"\n")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fork_while_another_thread_samples(backend):
    os.mkfifo("fifo")
    with (
        batchdev.Sampler(["fifo", *["/proc/self/stat"] * 8]) as sampler,
        meanwhile(sampler.sample),
        # This opens once the other thread is inside its sample, and keeps it there.
        open("fifo", "wb"),
    ):
        if not (child := os.fork()):
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(30)
                os.unlink("fifo")
                write("fifo", b"plain")
                plain, *stats = sampler.sample()
                ids = {int(stat.split()[0]) for stat in stats}
                os._exit((plain, ids) != (b"plain", {os.getpid()}))
            finally:
                os._exit(2)
        assert os.waitpid(child, 0)[1] == 0


@pytest.mark.host
def test_audit_hook_hears_of_every_path_and_can_refuse():
    code = """if True:
        import sys, batchdev
        paths = [*["/proc/self/stat"] * 8, b"/proc/version"]
        early = batchdev.Sampler(paths)
        heard, refused = [], None
        def hook(event, args):
            if event == "open" and args[0] in paths:
                heard.append(args)
                if args[0] == refused:
                    raise KeyError
        sys.addaudithook(hook)
        batchdev.read_many(paths)
        direct = heard.copy()
        assert [args[0] for args in direct] == paths
        for action in (early.sample, lambda: batchdev.Sampler(paths)):
            heard, refused = [], None
            action()
            assert heard == direct, heard
            refused = paths[-1]
            try:
                with batchdev.Report() as report:
                    action()
            except KeyError:
                assert report.calls == 0
            else:
                sys.exit("not refused")
    """
    subprocess.run([sys.executable, "-c", code], check=True)


def test_threads_keep_the_order(backend):
    paths = [path for file in make_files(100) for path in (file, "/proc/self/comm", "missing")]
    with batchdev.Sampler(paths) as sampler:
        assert job(sampler.sample, threads=3) == loop(read, paths)


def test_fifo_is_opened_only_to_be_read(backend):
    os.mkfifo("fifo")
    with batchdev.Sampler([os.path.abspath("fifo")]) as sampler:
        for data in (b"one", b"two"):
            with meanwhile(lambda data=data: write("fifo", data)):
                assert sampler.sample() == [data]


def test_samplers_leave_half_of_the_descriptors(backend):
    paths = ["/proc/self/comm"] * 100
    before = open_descriptors()
    with (
        soft_limit(resource.RLIMIT_NOFILE, 64),
        batchdev.Sampler(paths) as first,
        batchdev.Sampler(paths) as second,
    ):
        assert first.sample() == second.sample() == [read(paths[0])] * 100
        assert max(map(int, open_descriptors() - before)) == 30


def test_closed_sampler():
    sampler = batchdev.Sampler(["/proc/version"])
    assert pickle.loads(pickle.dumps(sampler)).sample() == sampler.sample()
    sampler.close()
    sampler.close()
    with pytest.raises(ValueError, match="closed"):
        sampler.sample()
