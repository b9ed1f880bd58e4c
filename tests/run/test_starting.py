"""Programs start, and start others, as they would without us."""

import platform
import sys

import pytest

from .support import RUN, compile_c, outcome, plain, run

pytestmark = pytest.mark.host

LOCKER = """
import fcntl, os, sys
fcntl.lockf(held := os.open(sys.argv[1], os.O_RDONLY), fcntl.LOCK_SH)
os.set_inheritable(held, True)
os.execv(sys.argv[2], sys.argv[2:])
"""
VERSIONS = """
#include <ftw.h>
#include <spawn.h>
#include <stdio.h>
#ifdef OLD
__asm__(".symver posix_spawn, posix_spawn@GLIBC_2.2.5");
__asm__(".symver posix_spawnp, posix_spawnp@GLIBC_2.2.5");
__asm__(".symver nftw, nftw@GLIBC_2.2.5");
#endif
int skip() { return FTW_SKIP_SUBTREE; }
int main(int count, char **words) {
    printf("%d %d %d", posix_spawn(0, words[1], 0, 0, words + 1, 0),
           posix_spawnp(0, words[1], 0, 0, words + 1, 0), nftw(".", skip, 4, FTW_ACTIONRETVAL));
}"""


@pytest.mark.parametrize("is_inside", [False, True])
def test_a_lock_on_the_program_outlasts_its_start(is_inside, tmp_path):
    program = tmp_path / "script"
    # A shell that read the script would drop the lock itself.
    program.write_text("#!/usr/bin/env -S sh -c 'grep -c POSIX /proc/$$/fdinfo/3'\n")
    program.chmod(0o755)
    locker = [sys.executable, "-SIc", LOCKER, program]
    words = [*RUN, *locker] if is_inside else [*locker, *RUN]
    assert plain(*words, program).stdout == "1\n"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="elsewhere each has one version")
@pytest.mark.parametrize("age", ["-DOLD", "-DNEW"])
def test_a_program_gets_the_versions_that_it_was_linked_with(age, tmp_path):
    program = compile_c(VERSIONS, tmp_path / "program", age)
    script = tmp_path / "script"
    script.write_text("exit\n")
    script.chmod(0o755)
    assert outcome(run(program, script)) == outcome(plain(program, script))


def test_a_sanitized_program_with_options_of_its_own_runs(tmp_path):
    source = 'const char *__asan_default_options(void) { return ""; } int main(void) { return 4; }'
    program = compile_c(source, tmp_path / "asan", "-fsanitize=address")
    for words in [program], ["env", "ASAN_OPTIONS=", program]:
        assert outcome(run(*words)) == (4, "", "")


def test_a_bad_address_is_an_error(tmp_path):
    source = """#include <errno.h>\n#include <unistd.h>
        int main(void) { char *volatile bad = (char *)8; return unlink(bad) && errno == EFAULT; }"""
    assert run(compile_c(source, tmp_path / "program")).returncode == 1


def test_a_small_stack_is_enough():
    for _ in range(20):
        assert plain("prlimit", "--stack=16384", *RUN, "/bin/true", env={}).returncode == 0
