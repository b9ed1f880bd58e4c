"""Build the driver once without each guard in guards.toml, and see that guard's case fail."""

import argparse
import hashlib
import shlex
import shutil
import sys
from pathlib import Path

import tomllib

from tests.vm import errors, guest, host, kernels, modules

HERE = Path(__file__).parent
WORK = host.BUILD / "guards"
VERDICTS = WORK / "verdicts"
# Debian's kernels zero every allocation by default, which would stand in for one guard.
GUEST = guest.Options(load_driver=False, timeout=300, kernel_arguments=("init_on_alloc=0",))


def as_list(value):
    return value if isinstance(value, list) else [value]


def read_sources(directory):
    files = sorted(path for path in directory.rglob("*") if path.is_file())
    sources = {str(path.relative_to(directory)): path.read_text() for path in files}
    return sources | {"VERSION": (host.CHECKOUT / "VERSION").read_text()}


def without(guard, sources):
    text = sources[guard["file"]]
    removals = as_list(guard["remove"])
    leavings = as_list(guard.get("leave", [""] * len(removals)))
    for remove, leave in zip(removals, leavings, strict=True):
        if text.count(remove) != 1:
            sys.exit(f"guards.toml: {guard['file']} has {remove!r} {text.count(remove)} times")
        text = text.replace(remove, leave)
    return sources | {guard["file"]: text}


def with_fault(guard, sources):
    return without(guard["fault"], sources) if "fault" in guard else sources


def build(sources, kernel):
    """Return the module. All are built in one place, so that only what differs is compiled."""
    digest = hashlib.sha256(repr((sources, kernel.build_tree)).encode()).hexdigest()
    module = WORK / f"{digest[:16]}.ko"
    if not module.exists():
        for name, text in sources.items():
            path = WORK / "driver" / name
            if not path.exists() or path.read_text() != text:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text)
        built = modules.build(WORK / "driver", kernel.build_tree, ["KCFLAGS=-g0 -w"])
        shutil.copy(built / "batchdev.ko", module)
    return module


def try_in_guests(trials, kernel):
    """Run each trial, booting again for the rest whenever one takes the guest down."""
    shutil.rmtree(VERDICTS, ignore_errors=True)
    VERDICTS.mkdir()
    while trials:
        plan = [" ".join(trial) for trial in trials]
        try:
            guest.run(shlex.join(map(str, [HERE / "try-modules", VERDICTS, *plan])), kernel, GUEST)
        except (errors.GuestLostError, errors.KernelWarningError) as error:
            started = sorted(VERDICTS.iterdir(), key=lambda path: path.stat().st_mtime_ns)
            if not started:
                raise
            with started[-1].open("a") as verdict:
                print("FAILED:", *str(error).splitlines()[:2], file=verdict)
        left = [trial for trial in trials if not (VERDICTS / trial[0]).exists()]
        if left == trials:
            sys.exit(f"the guest could not try {left[0][0]}")
        trials = left


def failure(trial):
    """Return the first thing that a failed case said, or None if it did not fail."""
    text = (VERDICTS / trial).read_text()
    return text.splitlines()[0] if "FAILED" in text else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    guards = tomllib.loads((HERE / "guards.toml").read_text())
    parser.add_argument("--kernel")
    parser.add_argument("--driver-source", type=Path, default=modules.DRIVER)
    parser.add_argument("names", nargs="*")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(guards):
        parser.error(f"no such guard: {', '.join(sorted(unknown))}")
    kernel = kernels.get(arguments.kernel)
    sources = read_sources(arguments.driver_source)

    names = arguments.names or [
        name for name in guards if guards[name].get("kernel", kernel.name) == kernel.name
    ]
    names.sort(key=lambda name: ("hazard" in guards[name], guards[name]["file"]))
    guarded = {name: with_fault(guards[name], sources) for name in names}
    weakened = {name: without(guards[name], guarded[name]) for name in names}
    # A failure shows something only if the same case passes with the guard.
    trials = [
        (f"{prefix}-{name}", str(build(drivers[name], kernel)), guards[name]["case"])
        for prefix, drivers in (("with", guarded), ("without", weakened))
        for name in names
    ]
    try_in_guests(trials, kernel)

    noticed = 0
    for name in names:
        if complaint := failure(f"with-{name}"):
            print(f"{name}: FAILS EVEN WITH THE GUARD: {complaint}")
        elif complaint := failure(f"without-{name}"):
            print(f"{name}: {complaint}")
            noticed += 1
        else:
            print(f"{name}: NOT NOTICED by {guards[name]['case']}")
    print(f"{noticed} of {len(names)} removals made their cases fail")
    return noticed != len(names)


if __name__ == "__main__":
    sys.exit(main())
