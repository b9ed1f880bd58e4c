"""What every test shares. One suite runs twice: on the host, and as root in a guest.

Markers say where a test runs; an unmarked one runs everywhere.

    driver        only in guests, where it fails if /dev/batch is missing
    root          in guests, and on the host with --as-root: mounts, other users
    host          only on the host: compilers, pip, heavy Python
    debug_kernel  only with KERNEL=debug
    stock_kernel  not with KERNEL=debug, which is ten times slower and has few options
    kernel_6_12   only with KERNEL=6.12

Fixtures:

    backend       each usable backend's name in turn, also set as BATCHDEV_BACKEND
    c_program     c_program("SUBJECT_NAME") is the program built from tests/c/SUBJECT/NAME.c;
                  with sanitized=True it is its ASan and UBSan build, which the
                  host makes on demand and a guest needs listed in TEST_DEPS

A test fails if the guest's kernel warns while it runs, or if it outlasts its time limit,
which @pytest.mark.timeout(SECONDS) changes.
"""

import os
import signal
import subprocess
from collections.abc import Callable, Generator
from pathlib import Path

import pytest

# Load every part now, since tests count descriptors and audit events, and give up rights.
from batchdev import *  # noqa: F403
from tests.vm import kernel_log

CHECKOUT = Path(__file__).resolve().parents[1]
DEVICE = Path("/dev/batch")
GUEST = os.environ.get("BATCHDEV_GUEST")
# The other kernels are there to test the driver, so the emulator runs on the default ones only.
BACKENDS = ("ring", "write") * bool(GUEST) + ("emulator",) * (GUEST in (None, "6.12", "host"))
TIME_LIMIT_SECONDS = 300
# The two ways into the driver differ far below these, so one will do unless --every-backend.
RING_ONLY = {"aio", "copying", "patterns", "sync", "trees"}

# Each marker's description, and whether the tests that bear it run here.
MARKERS = {
    "driver": ("needs /dev/batch, so runs only in a guest", GUEST is not None),
    "root": ("needs root, so runs in a guest unless --as-root is given", GUEST is not None),
    "host": ("runs only on the host", GUEST is None),
    "debug_kernel": ("runs only on the debug kernel", GUEST == "debug"),
    "stock_kernel": ("needs more speed or options than the debug kernel has", GUEST != "debug"),
    "kernel_6_12": ("runs only on the stock 6.12", GUEST == "6.12"),
}
KERNEL_LOG = pytest.StashKey[kernel_log.Follower]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--as-root", action="store_true", help="run the `root` tests on the host too")
    parser.addoption("--every-backend", action="store_true", help="in a guest, leave none out")


def pytest_configure(config: pytest.Config) -> None:
    for name, (description, _) in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {description}")
    # A script's background jobs start with these ignored, and tests send them.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    if GUEST:
        config.stash[KERNEL_LOG] = kernel_log.Follower()
        config.add_cleanup(config.stash[KERNEL_LOG].close)


def pytest_report_header() -> str:
    return f"guest: {GUEST} ({os.uname().release})" if GUEST else "host: emulator only"


def _repeats_another(item: pytest.Item, markers: set[str]) -> bool:
    """Python is slow in a guest, so it leaves out what the host or the ring has shown."""
    if not GUEST or item.config.getoption("every_backend") or not hasattr(item, "callspec"):
        return False
    backend = item.callspec.params.get("backend")
    if backend == "emulator":
        return not markers & {"driver", "root", "kernel_6_12"}
    return backend == "write" and item.path.parent.name in RING_ONLY


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    elsewhere = {name for name, (_, runs_here) in MARKERS.items() if not runs_here}
    if config.getoption("as_root"):
        elsewhere.discard("root")
    selected: list[pytest.Item] = []
    deselected: list[pytest.Item] = []
    for item in items:
        markers = {marker.name for marker in item.iter_markers()}
        is_left_out = markers & elsewhere or _repeats_another(item, markers)
        (deselected if is_left_out else selected).append(item)
        if "timeout" not in markers and config.getoption("timeout") is None:
            item.add_marker(pytest.mark.timeout(TIME_LIMIT_SECONDS))
    config.hook.pytest_deselected(items=deselected)
    items[:] = selected


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("driver") and not DEVICE.exists():
        pytest.fail(f"{DEVICE} is missing", pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if GUEST and (trouble := kernel_log.trouble(item.config.stash[KERNEL_LOG].read())):
        if report.failed:
            report.sections.append(("kernel log", trouble))
        else:
            report.outcome = "failed"
            report.longrepr = f"the kernel reported trouble:\n{trouble}"
    return report


@pytest.fixture(params=BACKENDS)
def backend(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> str:
    monkeypatch.setenv("BATCHDEV_BACKEND", request.param)
    return str(request.param)


@pytest.fixture(scope="session")
def c_program() -> Callable[..., Path]:
    def find(name: str, *, sanitized: bool = False) -> Path:
        target = Path("build", "tests-asan" if sanitized else "tests", name)
        if sanitized and not GUEST:
            subprocess.run(["make", "-s", target], cwd=CHECKOUT, check=True)
        if not (CHECKOUT / target).exists():
            pytest.fail(f"{target} is missing; run `make {target}`", pytrace=False)
        return CHECKOUT / target

    return find
