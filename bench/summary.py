"""The few figures that the README and the manual show. A sentence that depends on one is here."""

from collections.abc import Iterable

from . import catalog
from .markdown import number, table
from .rows import INSTRUCTIONS, NANOSECONDS, Results, Row, matching
from .targets import driver_gain, gain_kept

# Jobs that need no tree: what each does, and its rivals under the names that a reader sees.
_WITHOUT_TREE = {
    "Sampler": ("Sample {:,} `/proc` files", {"pread": "os.pread", "loop": "os.read"}),
    "send_many": ("Send to {:,} sockets", {"loop": "socket.send"}),
}
_JOB_NAMES = {"c_du": "du, in C", "stat_shuffled": "`stat_many`, shuffled"}
_GAINING = (*catalog.SHORT_PATH_JOBS, "stat_shuffled", "readlink_many", "sync")
# The README's rows: a work on the real tree, our way to do it, and its like in the guest.
_HEADLINES = (
    ("Disk usage", "disk_usage", "tree_size", "c_du"),
    ("Find by name", "find", "scan", None),
    ("List a repository", "list_repository", "scan(gitignore=True)", None),
    ("Stat many files", "stat_files", "stat_many", "stat_many"),
    ("Read small files", "read_files", "read_many", "read_many"),
    ("Read them in asyncio", "await_reads", "aio.read_bytes", None),
    ("Copy a tree", "copy_tree", "copytree", None),
    ("Remove a tree", "remove_tree", "rmtree", "rmtree"),
    ("Update a mirror", "mirror_unchanged", "sync", "sync"),
)
# Each one's title, workload and table, and the contender that does without the driver.
_HEADLINE = (
    ("`getuid`", "getuid", "calls", "direct"),
    *(
        (_JOB_NAMES.get(job, f"`{job}`"), job, "jobs", "emulator")
        for job in catalog.SHORT_PATH_JOBS
    ),
)
_CALLS = (
    ("`getuid`", "getuid", "calls", catalog.BATCH),
    ("`getuid`", "getuid", "calls", catalog.SMALL_BATCH),
    ("`statx`, tmpfs", "statx", "calls", catalog.BATCH),
    ("`statx`, tmpfs", "statx", "calls", catalog.SMALL_BATCH),
    ("`statx`, ext4", "statx", "calls-ext4", catalog.BATCH),
    ("Open, read, close, tmpfs", "open_read_close", "calls", catalog.BATCH),
    ("Open, read, close, ext4", "open_read_close", "calls-ext4", catalog.BATCH),
)
_COUNTED = {
    "Direct": "direct",
    "Ring": "ring",
    "Ring, rebuilt": "ring_refill",
    "sys_batch": "sys_batch",
    "io_uring": "io_uring",
}
_TIMED = {"Direct, ns": "direct", "No driver, ns": "emulator", "io_uring, ns": "io_uring"}


def machines(results: Results) -> str:
    native, guest = (results.places.get(place, {}) for place in ("native", "guest"))
    sentences = []
    if guest:
        sentences.append(f"Counted on: Linux {_series(guest['kernel'])}, {guest['emulator']}.")
    if native:
        linux = _series(native["kernel"])
        sentences.append(f"Timed on: {native['cpu']}, Linux {linux}, Python {native['python']}.")
    if "real tree" in native:
        sentences.append(f"The tree: {native['real tree']}.")
    if "rivals" in native:
        sentences.append(f"Rivals: {native['rivals'] or 'none installed'}.")
    return "\n".join(sentences)


def _series(release: str) -> str:
    return ".".join(release.split("+", maxsplit=1)[0].split(".")[:2])


def _against(ours: Row | None, rivals: Iterable[tuple[str, Row | None]]) -> str:
    """Return the speed-up over each rival, the fastest first, with a loss in bold."""
    if not ours:
        return "-"
    ratios = sorted((round(row["median"] / ours["median"], 2), name) for name, row in rivals if row)
    cells = [f"**{by:.2f}x** {name}" if by < 1 else f"{by:.2f}x {name}" for by, name in ratios]
    return ", ".join(cells)


def _on_tree(results: Results, work: str, contender: str, cache: str) -> str:
    rivals = results.select(table=cache, workload=work, ours=False)
    ours = results.typical(work, contender, NANOSECONDS, cache)
    return _against(ours, ((row["contender"], row) for row in rivals))


def headline(results: Results) -> str:
    body = []
    for title, work, contender, job in _HEADLINES:
        rivals = results.select(table="warm", workload=work, ours=False)
        best = sorted(rivals, key=lambda row: float(row["median"]))[:1]
        ours = results.typical(work, contender, NANOSECONDS, "warm")
        alone = _against(ours, ((row["contender"], row) for row in best))
        gain = driver_gain(results, job, "jobs") if job else None
        if ours or gain:
            body.append([title, f"`{contender}`", alone, f"{gain:.2f}x" if gain else "-"])
    return table(["Work", "With", "No driver, against the best rival", "The driver adds"], body, 3)


def speed_ups(results: Results) -> str:
    body = [
        [row["title"], f"`{row['contender']}`"]
        + [_on_tree(results, work, row["contender"], cache) for cache in ("warm", "cold")]
        for work in catalog.REAL
        for row in results.select(table="warm", workload=work, ours=True)
    ]
    for job, (title, names) in _WITHOUT_TREE.items():
        if ours := results.typical(job, "emulator", NANOSECONDS, "jobs"):
            rivals = [(names[key], results.typical(job, key, NANOSECONDS, "jobs")) for key in names]
            body.append([title.format(ours["n"]), f"`{job}`", _against(ours, rivals), "-"])
    text = table(["Work", "With", "Warm cache", "Cold cache"], body, 4)
    if absent := [row["contender"] for row in matching(results.absent, table="warm")]:
        text += f"\n\nAbsent, as they were not installed: {', '.join(absent)}."
    return text


def driver_gains(results: Results) -> str:
    guest = results.places.get("guest", {})
    columns = {
        "jobs": "tmpfs",
        "jobs-ext4": "ext4",
        "jobs-overlay": "overlayfs",
        "jobs-init_on_alloc=0": "`init_on_alloc=0`",
        "jobs-latest": f"Linux {_series(guest.get('newest kernel', ''))}",
    }
    counted = [which for which in columns if results.select(table=which, unit=INSTRUCTIONS)]

    def cell(jobs: Iterable[str], which: str) -> str:
        gains = sorted(filter(None, (driver_gain(results, job, which) for job in jobs)))
        return " to ".join(dict.fromkeys(f"{gain:.2f}x" for gain in gains[:1] + gains[-1:])) or "-"

    groups = {_JOB_NAMES.get(job, f"`{job}`"): [job] for job in _GAINING}
    groups["The other jobs"] = [job for job in catalog.JOBS if job not in _GAINING]
    body = [[name, *(cell(jobs, which) for which in counted)] for name, jobs in groups.items()]
    return table(["Job", *(columns[which] for which in counted)], body) if counted else ""


def under_seccomp(results: Results) -> str:
    body = []
    for title, workload, which, plain in _HEADLINE:
        rows = [
            results.typical(workload, contender, INSTRUCTIONS, which + variant)
            for contender in (plain, "ring")
            for variant in ("", "-seccomp")
        ]
        if rows[-1]:
            kept = gain_kept(results, workload)
            costs = [number(row["median"] if row else None) for row in rows]
            body.append([title, *costs, "-" if kept is None else f"{kept:.1%}"])
    return table(["Work", "No driver", "filtered", "Ring", "filtered", "Gain kept"], body)


def on_arm64(results: Results) -> str:
    body = []
    for title, workload, which, plain in _HEADLINE:
        without, ring = (
            results.typical(workload, contender, INSTRUCTIONS, f"{which}-arm64")
            for contender in (plain, "ring")
        )
        if without and ring:
            costs = without["median"], ring["median"]
            body.append([title, *map(number, costs), f"{costs[0] / costs[1]:.2f}x"])
    return table(["Work", "No driver", "Ring", "Gain"], body)


def calls(results: Results) -> str:
    columns = [(name, INSTRUCTIONS) for name in _COUNTED.values()]
    columns += [(name, NANOSECONDS) for name in _TIMED.values()]
    body = []
    for title, workload, which, size in _CALLS:
        rows = [results.typical(workload, name, unit, which, size) for name, unit in columns]
        if any(rows):
            costs = [number(row["median"] if row else None) for row in rows]
            body.append([title, f"{size:,}", *costs])
    text = table(["Calls", "In a batch", *_COUNTED, *_TIMED], body)
    verdicts = "\n".join(filter(None, (_lead_on_sys_batch(results), _io_uring_in_time(results))))
    return "\n\n".join(filter(None, (text, verdicts)))


def _lead_on_sys_batch(results: Results) -> str:
    ring, rival = (
        results.typical("getuid", name, INSTRUCTIONS, n=catalog.SMALL_BATCH)
        for name in ("ring", "sys_batch")
    )
    if not ring or not rival:
        return ""
    ratio = rival["median"] / ring["median"]
    return (
        f"At {ring['n']} calls of `getuid`, sys_batch takes {ratio:.2f}x the ring's instructions."
    )


def _io_uring_in_time(results: Results) -> str:
    wins = []
    for which in ("calls", "calls-ext4"):
        for workload in catalog.WORKLOADS:
            names = ("io_uring", "direct", "emulator")
            uring, *others = (results.typical(workload, name, NANOSECONDS, which) for name in names)
            if uring:
                wins.append(all(uring["median"] < row["median"] for row in others if row))
    if not wins:
        return ""
    return (
        "In real time, io_uring beats both direct calls and batchdev with no driver on "
        f"{sum(wins)} of the {len(wins)} workloads that it can run."
    )


def break_even(results: Results) -> str:
    fits = {
        fit["contender"]: fit
        for fit in matching(results.fits, workload="getuid", unit=INSTRUCTIONS)
    }
    if "ring" not in fits:
        return ""
    ring, size = fits["ring"], fits["ring"]["break_even_measured"]
    return (
        f"On the ring, a batch of `getuid` costs {number(ring['fixed'])} instructions plus "
        f"{number(ring['per_call'])} a call, against {number(fits['direct']['per_call'])} for a "
        f"direct call.\nIt {f'is the cheaper from {size} calls on' if size else 'never pays'}."
    )


def working_memory(results: Results) -> str:
    sizes = sorted({row["n"] for row in results.memory})
    mib = {
        (row["workload"], row["n"]): (row["peak_bytes"] - row["returned_bytes"]) / (1 << 20)
        for row in results.memory
    }
    jobs = catalog.MEMORY_JOBS
    body = [[f"{size:,}", *(number(mib.get((job, size))) for job in jobs)] for size in sizes]
    return table(["Items", *(f"`{job}`" for job in jobs)], body)


def missed(results: Results) -> str:
    if not results.targets:
        return ""
    body = [
        [each["workload"], each["target"], each["unit"], each["measured"]]
        for each in results.targets
        if not each["met"]
    ]
    text = f"{len(results.targets) - len(body)} of {len(results.targets)} targets are met."
    header = ["Workload", "Target", "Unit", "Measured"]
    return f"{text} These are missed:\n\n{table(header, body, 3)}" if body else text
