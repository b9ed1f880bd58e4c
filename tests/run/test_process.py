"""The command runs as it would without us."""

import os
import pty
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import CHECKOUT

from .support import RUN, compile_c, make_tree, outcome, paused, plain, report_in, run

pytestmark = pytest.mark.host

CHILDREN = """
import ctypes, os, sys
if sys.argv[1:]:
    PR_SET_CHILD_SUBREAPER = 36
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    os.execv(sys.argv[1], sys.argv[1:])
try:
    WALL = 0x40000000
    os.waitpid(-1, os.WNOHANG | WALL)
except ChildProcessError:
    print("none")
"""


@pytest.mark.parametrize(
    "script",
    [
        "echo out; echo err >&2; cat; exit 7",
        "kill -TERM $$",
        "kill -KILL $$",
        "grep -E 'Sig(Blk|Ign|Cgt|Pnd)|ShdPnd|Threads|Umask' /proc/self/status",
        "ls /proc/self/fd; cd /proc/$$; echo fd/*; ls task | wc -l",
        "echo $PPID; cut -d' ' -f5-8 /proc/$$/stat",
        "env | grep -v '^LD_PRELOAD=\\|^BATCHDEV_RUN=' | sort",
    ],
)
@pytest.mark.parametrize("options", [[], ["-v"]])
def test_it_sees_and_gives_the_same(script, options, tmp_path):
    def disturb():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGCHLD])

    with (tmp_path / "extra").open("w") as extra:
        setting = {"input": "in\n", "pass_fds": [extra.fileno()], "preexec_fn": disturb}
        ours = run("sh", "-c", script, options=options, **setting)
        assert outcome(ours) == outcome(plain("sh", "-c", script, **setting))
    assert ("batchdev run" in ours.stderr) == bool(options)


def test_closed_descriptors_stay_closed():
    look = "test -e /proc/$$/fd/0 || test -e /proc/$$/fd/1 || test -e /proc/$$/fd/2 || exit 9"
    closing = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"]
    assert plain(*closing, *RUN, "-v", "sh", "-c", look).returncode == 9


def test_it_keeps_our_process_and_its_terminal_and_can_be_stopped():
    script = "echo ready $$; read line </dev/tty; echo got $line; exec cat"
    child, terminal = pty.fork()
    if not child:
        os.execv(RUN[0], [*RUN, "sh", "-c", script])
    with open(terminal, "r+b", buffering=0) as screen:
        assert screen.readline() == f"ready {child}\r\n".encode()
        os.kill(child, signal.SIGSTOP)
        assert os.WIFSTOPPED(os.waitpid(child, os.WUNTRACED)[1])
        os.kill(child, signal.SIGCONT)
        screen.write(b"word\n")
        assert [screen.readline(), screen.readline()] == [b"word\r\n", b"got word\r\n"]
        screen.write(b"\x1c")
        assert os.WTERMSIG(os.waitpid(child, 0)[1]) == signal.SIGQUIT


@pytest.mark.parametrize("adopting", [[], [sys.executable, "-c", CHILDREN]])
def test_it_has_no_child_to_wait_for(adopting):
    assert plain(*adopting, *RUN, sys.executable, "-c", CHILDREN).stdout == "none\n"


def test_the_prefetcher_holds_nothing_of_it_and_ends_with_it(tmp_path):
    with (
        (tmp_path / "extra").open("w") as extra,
        paused("true", pass_fds=[extra.fileno()], cwd=tmp_path) as state,
    ):
        process = Path(f"/proc/{state.prefetcher}")
        held = " ".join(os.path.realpath(link) for link in process.glob("fd/*"))
        assert "memfd" in held
        assert str(tmp_path) not in held
        for pipe in state.command.stdin, state.command.stdout, state.command.stderr:
            assert f"pipe:[{os.fstat(pipe.fileno()).st_ino}]" not in held
        assert os.readlink(process / "cwd") == "/"
        assert os.getsid(state.prefetcher) != os.getsid(0)
        state.command.kill()
        state.wait_for_prefetcher()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_it_goes_on_if_the_prefetcher_dies_or_stops(number, tmp_path):
    # More hints than the ring holds.
    make_tree(tmp_path, 30, 80)
    script = 'grep -r needle "$1" | wc -l'
    with paused(script, tmp_path) as state:
        signal.pidfd_send_signal(state.handle, number)
        try:
            assert state.command.communicate("\n") == (f"{30 * 80 * 81 // 2}\n", "")
        finally:
            if number == signal.SIGSTOP:
                signal.pidfd_send_signal(state.handle, signal.SIGCONT)


@pytest.mark.parametrize("name", ["none", "./none", "./text", ".", "./script", "./text/below", ""])
def test_a_command_that_cannot_run_gives_what_env_gives(name, tmp_path):
    (tmp_path / "text").write_text("")
    (tmp_path / "script").write_text("exit 3\n")
    (tmp_path / "script").chmod(0o755)
    ours, theirs = run(name, options=["-v"], cwd=tmp_path), plain("env", name, cwd=tmp_path)
    assert ours.returncode == theirs.returncode
    if theirs.stderr:
        assert ours.stderr == f"batchdev run: '{name}': {theirs.stderr.rpartition(': ')[2]}"


@pytest.mark.parametrize(
    "words", [[], ["-z", "true"], ["--path", "/none", "true"], ["--path", sys.executable, "true"]]
)
def test_our_own_mistakes_give_125(words):
    refused = plain(*RUN, *words)
    assert (refused.returncode, refused.stdout) == (125, "")
    assert refused.stderr.startswith("batchdev run: ")


def test_options_after_the_command_are_its_own():
    assert plain(*RUN, "echo", "-v", "--path").stdout == "-v --path\n"
    assert "--path DIR" in plain(*RUN, "--help").stdout
    assert plain(sys.executable, "-m", "batchdev", "run", "sh", "-c", "exit 5").returncode == 5


def test_a_static_program_is_not_followed(tmp_path):
    program = compile_c("int main(void) { return 4; }", tmp_path / "static", "-static")
    done = run(program, options=["-v"])
    assert done.returncode == 4
    assert "could not be followed" in done.stderr
    assert "could not be followed" not in run("ls", options=["-v"]).stderr


def test_a_program_that_makes_its_own_calls_is_not_followed(tmp_path):
    """As Go's do, even when they are linked with libc."""
    source = """#include <fcntl.h>\n#include <sys/syscall.h>\n#include <unistd.h>
        int main(void) { return syscall(SYS_openat, AT_FDCWD, "/", O_RDONLY) < 0; }"""
    done = run(compile_c(source, tmp_path / "raw"), options=["-v"])
    assert done.returncode == 0
    assert "could not be followed" in done.stderr


def test_a_program_with_a_sanitizer_runs(tmp_path):
    program = compile_c("int main(void) { return 4; }", tmp_path / "asan", "-fsanitize=address")
    assert outcome(run("sh", "-c", '"$0"; exit', program)) == (4, "", "")


def test_a_program_on_musl_is_followed(tmp_path):
    source = tmp_path / "list.c"
    source.write_text('#include <dirent.h>\nint main(void) { return !opendir("/"); }')
    subprocess.run(["musl-gcc", "-o", tmp_path / "list", source], check=True)
    done = run(tmp_path / "list", options=["-v"])
    assert outcome(done) == (0, "", "")
    assert "could not be followed" not in done.stderr


@pytest.mark.parametrize("child", [[], ["/bin/true"]])
def test_a_seccomp_filter_of_its_own_meets_no_call_of_ours(child, c_program):
    program = c_program("run_filtered")
    assert outcome(run(program, *child)) == outcome(plain(program, *child)) == (0, "", "")


def test_another_preloaded_library_stays(tmp_path):
    source = '#include <stdio.h>\n__attribute__((constructor)) void f(void) { fopen("/", "r"); }'
    library = compile_c(source, tmp_path / "other.so", "-shared", "-fPIC")
    done = run(*RUN, "printenv", "LD_PRELOAD", env=os.environ | {"LD_PRELOAD": str(library)})
    assert outcome(done) == (0, f"{library}:{CHECKOUT}/build/lib/batchdev/preload.so\n", "")


def test_a_program_for_another_processor_is_not_given_our_library(tmp_path):
    foreign = tmp_path / "foreign"
    foreign.write_bytes(b"\x7fELF\x01" + bytes(64))
    foreign.chmod(0o755)
    log = tmp_path / "log"
    for words in [foreign], ["env", foreign]:
        plain("strace", "-vs999", "-e", "execve", "-o", log, *RUN, *words)
        [call] = [line for line in log.read_text().split("\n") if f'execve("{foreign}"' in line]
        assert "preload.so" not in call


def test_an_installation_that_the_loader_cannot_name_still_runs_the_command(tmp_path):
    home = tmp_path / "a b"
    home.mkdir()
    shutil.copy(RUN[0], home)
    for reason in "not installed", "a space":
        done = plain(home / "batchdev", "run", "-v", "ls", "/")
        assert outcome(done) == outcome(plain("ls", "/"))
        assert reason in done.stderr
        shutil.copy(CHECKOUT / "build/lib/batchdev/preload.so", home)


def test_a_warm_tree_is_soon_left_alone(tmp_path):
    make_tree(tmp_path, 20, 100)
    # Slow enough that all could be fetched.
    script = 'for d in "$0"/*/*; do ls "$d"; cat "$d"/*; done >/dev/null'
    done = run("sh", "-c", script, tmp_path, options=["-v"])
    assert "rested" in done.stderr
    assert report_in(done.stderr).files < 1000


def test_the_reader_of_hints_survives_any_input(c_program):
    for seed in "12":
        output = subprocess.check_output([c_program("run_hints", sanitized=True), seed, "1500"])
        heard, fetched = map(int, output.split())
        assert heard > 50_000
        assert fetched > 2_000
