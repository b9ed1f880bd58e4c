import os
import re
import select
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.conftest import CHECKOUT
from tests.python.support import wait_until

RUN = [str(CHECKOUT / "build/bin/batchdev"), "run"]
# Enough for the prefetcher to get ahead.
SLOW = ("--cache", "--threads=32", "--delay=all:300")
SAYS = re.compile(
    r"batchdev run: fetched (\d+) directories \((\d+) used\), (\d+) stats \((\d+) used\)"
    r" and (\d+) files \((\d+) used\), [\d.]+ MiB\n"
)


class Report(NamedTuple):
    directories: int
    directories_used: int
    stats: int
    stats_used: int
    files: int
    files_used: int


def report_in(text):
    return Report(*map(int, SAYS.search(text).groups()))


def plain(*words, **options):
    return subprocess.run(words, capture_output=True, text=True, errors="replace", **options)


def run(*words, options=(), **others):
    return plain(*RUN, *options, "--", *words, **others)


def outcome(done):
    """What a command gave, without our report."""
    return done.returncode, done.stdout, re.sub(r"(?m)^batchdev run: .*\n", "", done.stderr)


def fetched_for(*words, options=(), **others):
    done = run(*words, options=["-v", *options], **others)
    assert done.returncode in (0, 1), done.stderr
    return report_in(done.stderr)


def make_tree(top, directories=12, files=12):
    for number in range(directories):
        directory = top / f"d{number % 3}/e{number}"
        directory.mkdir(parents=True, exist_ok=True)
        for name in range(files):
            (directory / f"f{name}.txt").write_text(f"needle {number} {name}\n" * (1 + name))


def compile_c(source, program, *flags):
    command = ["cc", "-D_GNU_SOURCE", "-o", program, "-xc", "-", *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return program


class Paused(NamedTuple):
    command: subprocess.Popen
    # Its process ID, and a pidfd.
    prefetcher: int
    handle: int

    def wait_for_prefetcher(self):
        assert select.select([self.handle], [], [], 60)[0]


@contextmanager
def paused(script, *words, options=(), **others):
    """Start a shell, which runs the script once it is given a line."""
    command = [
        *RUN,
        *options,
        "sh",
        "-c",
        f'echo "$BATCHDEV_RUN"; read line; {script}',
        "sh",
        *words,
    ]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes, **others) as process:
        prefetcher = int(Path(process.stdout.readline().split(":")[2]).parts[2])
        handle = os.pidfd_open(prefetcher)
        try:
            yield Paused(process, prefetcher, handle)
        finally:
            process.kill()
            os.close(handle)


def is_idle(process, place="futex"):
    """Whether it has threads, and they all slept while it looked at the hints a few times."""
    leader = Path(f"/proc/{process}/task/{process}")

    def switches(task):
        return int(
            (task / "status").read_text().partition("voluntary_ctxt_switches:")[2].split()[0]
        )

    def threads():
        tasks = set(leader.parent.iterdir()) - {leader}
        return {task: (switches(task), place in (task / "wchan").read_text()) for task in tasks}

    before, start = threads(), switches(leader)
    # That outlasts a rest.
    wait_until(lambda: switches(leader) > start + 20)
    return before and all(sleeps for _, sleeps in before.values()) and before == threads()


@contextmanager
def fetching(top, **others):
    """Fetch all of a tree for a command that does nothing, and yield a list for the report."""
    reports = []
    with paused("true", options=["-v", "--path", top], **others) as state:
        yield reports
        wait_until(lambda: is_idle(state.prefetcher))
        reports.append(report_in(state.command.communicate("\n")[1]))
