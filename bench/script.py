"""The orders for one place, as a shell script: a guest is too slow to start Python for each."""

import shlex
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from . import catalog

_PROLOGUE = """\
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp build/bench/runner build/examples/du "$work"
mkdir "$work/tree"
launcher=()
runner() {{ "${{launcher[@]}}" "$work/runner" -C "$work/tree" {options} "$@"; }}
python() {{ "${{launcher[@]}}" build/venv/bin/python -m "$1" --work "$work" "${{@:2}}"; }}
runner tree {files} {size}
"""

# The steps that follow find $work on ext4.
_MOVE_TO_EXT4 = """\
cp "$work/runner" "$work/du" "$ext4"
rm -rf "$work"
work=$ext4
mkdir "$work/tree"
runner tree {files} {size}
sync -f "$work"
"""
# Nothing lazy, or a kernel thread's instructions would be counted.
_GUEST_EXT4 = """\
ext4=$(mktemp -d)
mkfs.ext4 -q -b 4096 -N 32768 -E lazy_itable_init=0,lazy_journal_init=0 "$ext4.image" 256M >&2
modprobe -a loop ext4
mount -o loop "$ext4.image" "$ext4"
trap - EXIT
"""
# The steps that follow find $work on an overlay, whose layers are on ext4.
_MOVE_TO_OVERLAY = """\
mkdir -p "$ext4"/{lower/scratch,upper,pending,overlay}
mv "$work/runner" "$work/du" "$work/tree" "$ext4/lower/scratch"
modprobe overlay
mount -t overlay -o "lowerdir=$ext4/lower,upperdir=$ext4/upper,workdir=$ext4/pending" \\
    overlay "$ext4/overlay"
work=$ext4/overlay/scratch
"""
_SHORT_PATHS = "/sys/module/batchdev/parameters/short_paths"


@dataclass(frozen=True)
class RealFiles:
    """Where the real tree is, with an empty directory beside it."""

    tree: Path
    scratch: Path
    # The home of the ext4 disk that holds both, if one could be mounted.
    disk: Path | None = None


@dataclass(frozen=True)
class Orders:
    """What to measure, and what the place has."""

    parts: Collection[str]
    quick: bool
    counting: bool
    driver: bool
    # Where bench/kernel was built. Only a guest may be given this.
    modules: Path | None = None
    foreign_sys_batch: Path | None = None
    real: RealFiles | None = None
    # Podman's default seccomp filter, as BPF.
    profile: Path | None = None
    # The program that runs a command in a container.
    container: Path | None = None
    # Names a guest that is booted differently, to count only a few rows.
    variant: str = ""

    @property
    def effort(self) -> catalog.Effort:
        return catalog.effort(counting=self.counting, quick=self.quick)

    def chosen(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name in self.parts]


@dataclass(frozen=True)
class _Step:
    table: str
    title: str
    command: str


def write(orders: Orders) -> str:
    """Return a script that prints rows, each step's after a line that names their table."""
    effort = orders.effort
    options = f"-r {effort.rounds} -c {effort.calls_per_sample}" + " -i" * orders.counting
    script = _PROLOGUE.format(options=options, files=catalog.TREE_FILES, size=catalog.FILE_BYTES)
    if orders.variant:
        steps = [*_jobs(orders, catalog.SHORT_PATH_JOBS, f"jobs-{orders.variant}")]
        if orders.variant == "arm64":
            steps += _getuid(orders, "calls-arm64", "getuid")
    else:
        steps = [*_calls(orders), *_with_modules(orders), *_jobs(orders, catalog.JOBS, "jobs")]
        steps += [*_under_profile(orders), *_memory(orders), *_real(orders), *_on_ext4(orders)]
        steps += _on_overlay(orders)
    place = orders.variant or ("guest" if orders.counting else "native")
    for number, step in enumerate(steps, 1):
        script += f"echo 'bench: {place} {number}/{len(steps)} {step.title}' >&2\n"
        script += f"""echo '{{"table": "{step.table}"}}'\n{step.command}\n"""
    return script


def _batches(orders: Orders, workload: str, contenders: Iterable[str]) -> str:
    sizes: tuple[int, ...] = (catalog.BATCH,)
    if workload in orders.effort.swept:
        sizes = orders.effort.sweep
    elif workload in catalog.ALSO_SMALL:
        sizes = (catalog.SMALL_BATCH, catalog.BATCH)
    # Largest first. Else small rings fill the library's pool, and contenders share the large ones.
    return f"runner batches {workload} {_commas(contenders)} {_commas(reversed(sizes))}"


def _contenders(orders: Orders, workload: str) -> list[str]:
    missing = catalog.NEED_MODULE + (() if orders.driver else catalog.NEED_DRIVER)
    # A walk has to refill, so there the two ring contenders are one.
    missing += ("ring_refill",) if workload == "du" else ()
    auto = ["auto"] if workload == "getuid" and orders.driver else []
    return [name for name in catalog.CONTENDERS if name not in missing] + auto


def _calls(orders: Orders) -> Iterator[_Step]:
    for control in [] if orders.counting else orders.chosen(catalog.CONTROLS):
        yield _Step("calls", control, _batches(orders, control, ["direct"]))
    for workload in orders.chosen(catalog.WORKLOADS):
        yield _Step("calls", workload, _batches(orders, workload, _contenders(orders, workload)))

    if "scale" in orders.parts:
        backends = "emulator,write,ring" if orders.driver else "emulator"
        # A process for each size, so that none finds memory that another has touched.
        runs = [f"runner -m batches getuid {backends} {size}" for size in orders.effort.scale]
        yield _Step("scale", "large batches", "\n".join(runs))
    if "polled" in orders.parts:
        rounds = min(orders.effort.rounds, 7)
        command = f"runner -r {rounds} polled write32 {orders.effort.polled_calls}"
        yield _Step("polled", "worker and SQPOLL", command)


def _with_modules(orders: Orders) -> Iterator[_Step]:
    workloads = orders.chosen(catalog.WORKLOADS)
    if not orders.modules or not workloads:
        return
    floors = [f"runner floor {workload} {catalog.BATCH}" for workload in workloads]
    yield _Step("calls", "floor", _while_loaded(orders.modules / "floor.ko", floors))

    module = orders.foreign_sys_batch or orders.modules / "sys_batch.ko"
    runs = [
        _batches(orders, workload, ["sys_batch"])
        for workload in workloads
        if not orders.foreign_sys_batch or workload in catalog.NEVER_SLEEP
    ]
    yield _Step("calls", "sys_batch", _while_loaded(module, runs))


def _while_loaded(module: Path, commands: list[str]) -> str:
    path = shlex.quote(str(module))
    # A module's name need not be its file's. The latest to be loaded is listed first.
    unload = 'read -r module _ </proc/modules\nrmmod "$module"'
    return "\n".join([f"insmod {path}", *commands, unload])


def _jobs(orders: Orders, names: Iterable[str], table: str) -> Iterator[_Step]:
    effort = orders.effort
    # With one CPU, a busy thread's instructions would be counted as the job's.
    skipped = ("stat_many_contended",) if orders.counting else ()
    jobs = " ".join(job for job in orders.chosen(names) if job not in skipped)
    for backend in ("emulator", "ring") if orders.driver else ("emulator",):
        options = f"--items {effort.job_items} --rounds {effort.job_rounds}"
        if orders.counting:
            options += " --cpu-time"
        elif backend == "emulator":
            options += " --rivals"
        if jobs:
            command = f"BATCHDEV_BACKEND={backend} python bench.jobs.speed {options} {jobs}"
            yield _Step(table, f"{table} on the {backend}", command)


def _getuid(orders: Orders, table: str, title: str) -> Iterator[_Step]:
    if "getuid" in orders.parts:
        yield _Step(table, title, f"runner batches getuid direct,ring {catalog.BATCH}")


def _under_profile(orders: Orders) -> Iterator[_Step]:
    if not orders.profile:
        return
    steps = [*_getuid(orders, "calls-seccomp", "getuid under seccomp")]
    # A guest is slow to start Python, and `make test-container` checks these answers.
    if not orders.quick:
        steps += _jobs(orders, catalog.SHORT_PATH_JOBS, "jobs-seccomp")
    launcher = f'launcher=("$work/runner" filtered {shlex.quote(str(orders.profile))})'
    for step in steps:
        yield replace(step, command=f"{launcher}\n{step.command}\nlauncher=()")


def _memory(orders: Orders) -> Iterator[_Step]:
    for items in orders.effort.memory_items if "memory" in orders.parts else ():
        command = f"python bench.jobs.memory --items {items}"
        yield _Step("memory", f"memory at {items} items", command)


def _real(orders: Orders) -> Iterator[_Step]:
    if not orders.real:
        return
    words = ["--tree", str(orders.real.tree), "--work", str(orders.real.scratch)]
    words += ["--disk", str(orders.real.disk)] if orders.real.disk else []
    words += ["--quick"] if orders.quick else []
    for name in orders.chosen(catalog.REAL):
        command = f"BATCHDEV_BACKEND=emulator python bench.real.speed {shlex.join(words)} {name}"
        yield _Step("warm", name, command)


def _on_ext4(orders: Orders) -> Iterator[_Step]:
    steps = [
        _Step("calls-ext4", f"{name} on ext4", _batches(orders, name, _contenders(orders, name)))
        for name in orders.chosen(catalog.ON_FILES)
    ]
    # A guest is slow to make the files, so a quick run checks these answers natively only.
    if orders.counting and not orders.quick:
        prepare = _GUEST_EXT4
        steps += [*_on_names(orders), *_jobs(orders, catalog.SHORT_PATH_JOBS, "jobs-ext4")]
    elif orders.real and orders.real.disk:
        prepare = f"ext4=$(mktemp -d -p {shlex.quote(str(orders.real.scratch))})\n"
    else:
        return
    if steps:
        move = _MOVE_TO_EXT4.format(files=catalog.TREE_FILES, size=catalog.FILE_BYTES)
        yield _Step("", "making files on ext4", prepare + move)
        yield from steps


def _on_names(orders: Orders) -> Iterator[_Step]:
    names = orders.chosen(catalog.ON_NAMES)
    if not names:
        return
    runs = [_batches(orders, name, ["direct", "ring"]) for name in names]
    yield _Step("names", "single names", "\n".join(runs))
    runs = [_batches(orders, name, ["ring"]) for name in names]
    runs = [f"echo 0 >{_SHORT_PATHS}", *runs, f"echo 1 >{_SHORT_PATHS}"]
    yield _Step("names-handlers", "single names with no short paths", "\n".join(runs))


def _on_overlay(orders: Orders) -> Iterator[_Step]:
    if not orders.counting or orders.quick or not orders.chosen(catalog.SHORT_PATH_JOBS):
        return
    yield _Step("", "mounting an overlay", _MOVE_TO_OVERLAY)
    yield from _jobs(orders, catalog.SHORT_PATH_JOBS, "jobs-overlay")
    if orders.container:
        launcher = f'launcher=({shlex.quote(str(orders.container))} "$ext4/overlay")'
        yield _Step("", "entering a container", f"{launcher}\nwork=/scratch")
        yield from _jobs(orders, catalog.SHORT_PATH_JOBS, "jobs-container")


def _commas(items: Iterable[object]) -> str:
    return ",".join(map(str, items))
