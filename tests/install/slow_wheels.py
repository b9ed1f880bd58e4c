"""What `make wheels` has built, used outside the checkout. Only `make test-wheels` runs this."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pip
import pytest

from tests.vm import arm64

from .commands import CHECKOUT, run

pytestmark = [pytest.mark.host, pytest.mark.timeout(900)]

VERSION = (CHECKOUT / "VERSION").read_text().strip()
BUILT = CHECKOUT / "build/wheels"
MACHINES = ["x86_64", "aarch64"]
JOBS = Path(__file__).with_name("programs") / "jobs.py"
PRINT_CONSTANTS = """
import json
from batchdev._native import lib
print(json.dumps({name: value for name, value in vars(lib).items() if type(value) is int}))
"""


def wheel_for(machine):
    [wheel] = BUILT.glob(f"batchdev-{VERSION}-cp310-abi3-manylinux_2_28_{machine}.whl")
    return wheel


@dataclass
class Virtualenv:
    home: Path
    machine: str

    def __post_init__(self):
        self.emulator, base = [], sys.executable
        if self.machine == "aarch64":
            root = arm64.root()
            self.emulator = [shutil.which("qemu-aarch64-static"), "-L", root]
            base = root / "usr/bin/python3"
        run(*self.emulator, base, "-m", "venv", "--without-pip", self.home / "venv")
        # Ours, but away from the packages beside it, which it would take as installed.
        (self.home / "pip").symlink_to(*pip.__path__)

    def python(self, *words, env=None):
        """By default there is no program on the PATH, and so no compiler."""
        command = [*self.emulator, self.home / "venv/bin/python", *words]
        return run(*command, cwd=self.home, env=env or {"PATH": str(self.home / "nothing")})

    def batchdev(self, *words):
        return run(*self.emulator, "venv/bin/batchdev", *words, cwd=self.home)

    def install(self, *words, **options):
        self.python("-m", "pip", "install", "--no-compile", "--no-cache-dir", *words, **options)


@pytest.fixture(scope="module", params=[*MACHINES, "sdist"])
def installed(request, tmp_path_factory):
    home = tmp_path_factory.mktemp(request.param)
    if request.param == "sdist":
        venv = Virtualenv(home, "x86_64")
        # Optimising takes most of the time, and the wheels were made from this with it.
        venv.install(BUILT / f"batchdev-{VERSION}.tar.gz", env=os.environ | {"CFLAGS": "-O0"})
        return venv

    venv, wheel = Virtualenv(home, request.param), wheel_for(request.param)
    platforms = [f"--platform={tag}_{venv.machine}" for tag in ("manylinux_2_28", "manylinux2014")]
    run(sys.executable, "-m", "pip", "download", "--only-binary=:all:", *platforms, wheel, cwd=home)
    venv.install("--only-binary=:all:", "--no-index", "--find-links=.", wheel)
    return venv


def test_jobs_agree_with_the_standard_library(installed):
    assert installed.python(JOBS).split()[0] == installed.machine


def test_the_command_works(installed):
    assert installed.batchdev("--version") == f"batchdev {VERSION}\n"
    total = installed.batchdev("du", "-s", "venv")
    assert total == run("du", "-s", "venv", cwd=installed.home)


def test_run_has_its_library(installed):
    library = installed.home / "venv/lib/batchdev/preload.so"
    if installed.emulator:
        # The emulator can't start another program of its processor, so Python is given it here.
        emulator = [*installed.emulator, "-E", f"LD_PRELOAD={library}"]
        code = "import os; print(os.listdir('/proc/self/fd') and open('/proc/self/maps').read())"
        assert str(library) in run(*emulator, installed.home / "venv/bin/python", "-c", code)
    else:
        assert str(library) in installed.batchdev("run", "cat", "/proc/self/maps")


def test_du_prints_sums_of_over_64_bits(installed):
    """That takes division, for which a wheel has code of its own."""
    size = 2**63 - 1
    # A tmpfs takes such files.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        names = [f"{directory}/{number}" for number in range(5)]
        run("truncate", f"--size={size}", *names)
        total = installed.batchdev("du", "-bc", *names).split()[-2]
    assert int(total) == 5 * size


@pytest.mark.parametrize("installed", MACHINES, indirect=True)
def test_an_old_glibc_costs_no_call_or_constant(installed):
    constants = json.loads(installed.python("-c", PRINT_CONSTANTS))
    # Of Linux 6.6 and 6.17. New calls have one number everywhere.
    assert (constants["__NR_fchmodat2"], constants["__NR_file_setattr"]) == (452, 469)
    if installed.machine == "x86_64":
        from_source = json.loads(run(sys.executable, "-c", PRINT_CONSTANTS))
        assert from_source.items() <= constants.items()


@pytest.mark.parametrize("machine", MACHINES)
def test_a_wheel_keeps_to_the_stable_abi(machine):
    command = [sys.executable, "-m", "abi3audit", "--report", wheel_for(machine)]
    [spec] = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)["specs"].values()
    [extension] = (each for each in spec["wheel"] if each["name"].startswith("_native"))
    assert extension["result"]["non_abi3_symbols"] == []
    # The Pythons before 3.13 have it too.
    assert extension["result"]["future_abi3_objects"] == {"PySys_Audit": "3.13"}


@pytest.mark.parametrize("machine", MACHINES)
def test_a_wheel_has_glibcs_fast_functions_and_not_the_compilers(machine, tmp_path):
    with zipfile.ZipFile(wheel_for(machine)) as archive:
        extension = archive.extract("batchdev/_native.abi3.so", tmp_path)
    needed = run("nm", "-D", "--undefined-only", "--format=just-symbols", extension)
    assert {"memcpy", "memset", "strlen"} <= {name.split("@")[0] for name in needed.split()}
