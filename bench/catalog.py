"""What is measured, and how thoroughly."""

from dataclasses import dataclass

BATCH = 1024
# Above this size sys_batch clears whole pages, which the emulator counts byte by byte.
SMALL_BATCH = 64
TREE_FILES = 10_000
FILE_BYTES = 500

CONTROLS = ("empty_function", "vdso")
CHEAP = ("enosys", "getuid", "close_bad_fd", "sched_yield", "write32")
WORKLOADS = (*CHEAP, "statx", "open_read_close", "mmap_file", "proc_read", "send", "du")
ALSO_SMALL = ("statx", "open_read_close")
# These are measured on ext4 too, as on tmpfs io_uring can't try a read without blocking.
ON_FILES = (*ALSO_SMALL, "du")
# Calls on one name in a directory of ext4, counted with the short paths and without.
ON_NAMES = (
    *("stat_missing", "open_missing", "stat_in_cwd", "access", "readlink", "fstat_pread"),
    *("stat_link", "stat_path"),
)
# The original sys_batch module can crash the kernel if a call sleeps.
NEVER_SLEEP = ("enosys", "getuid", "close_bad_fd", "write32")

CONTENDERS = (
    *("direct", "emulator", "write", "ring", "ring_refill", "compat"),
    *("sys_batch", "io_uring", "floor"),
)
NEED_DRIVER = ("write", "ring", "ring_refill")
NEED_MODULE = ("sys_batch", "floor")

JOBS = (
    *("stat_many", "read_many", "readlink_many", "write_many", "unlink_many", "send_many"),
    *("Sampler", "walk", "rmtree", "sync", "stat_many_contended", "stat_shuffled", "c_du"),
)
MEMORY_THREADS = 2
THREADED_MEMORY_JOBS = ("scan", "tree_size")
# rmtree is last, as it takes the tree with it.
MEMORY_JOBS = ("stat_many", "read_many", "write_many", "walk", *THREADED_MEMORY_JOBS, "rmtree")
# The driver has short paths for these. They are also counted where it may gain less.
SHORT_PATH_JOBS = ("stat_many", "c_du", "walk", "read_many")
# These are also counted under seccomp, and on arm64.
HEADLINE = ("getuid", *SHORT_PATH_JOBS)

REAL = (
    *("disk_usage", "find", "stat_tree", "copy_tree", "remove_tree"),
    *("list_repository", "columns", "walk_names", "start"),
    *("mirror_unchanged", "mirror_changed", "mirror_first", "mirror_slow_mount"),
    *("stat_files", "read_files", "read_few", "stream_files", "write_files"),
    *("await_reads", "await_alone", "await_listings", "await_slow_mount", "serve"),
    *("run_tar", "run_grep", "run_cp", "run_start"),
    *(f"run_slow_{name}" for name in ("tar", "grep", "cp", "rsync", "du", "walk")),
    *(f"run_slow_{name}" for name in ("git", "import", "opens")),
)

# What ONLY= may name.
PARTS = (*CONTROLS, *WORKLOADS, *ON_NAMES, "scale", "polled", *JOBS, "memory", *REAL)

_SMALL = (1, 2, 3, 4, 5, 6, 7, 8)
_SWEEP = (*_SMALL, 12, 16, 32, SMALL_BATCH, 128, 256, 512, BATCH, 2048, 4096)


@dataclass(frozen=True)
class Effort:
    """How much to measure in one place."""

    rounds: int
    calls_per_sample: int
    swept: tuple[str, ...]
    sweep: tuple[int, ...]
    scale: tuple[int, ...]
    polled_calls: int
    job_rounds: int
    job_items: int
    memory_items: tuple[int, ...] = ()


def effort(*, counting: bool, quick: bool) -> Effort:
    """Instruction counts repeat within about 1%, so they need few samples, and short ones."""
    if quick:
        sweep = (*_SMALL, 16, SMALL_BATCH, BATCH, 4096)
        if counting:
            return Effort(1, 256, ("getuid",), sweep, (10_000, 100_000), 4000, 1, 200)
        return Effort(3, 4096, ("getuid",), sweep, (10_000, 100_000), 100_000, 1, 2000, (10_000,))
    scale = (10_000, 20_000, 50_000, 100_000)
    if counting:
        return Effort(3, BATCH, CHEAP, _SWEEP, scale, 16_000, 3, 2000)
    return Effort(15, 4096, CHEAP, _SWEEP, scale, 500_000, 7, TREE_FILES, (100_000, 1_000_000))


@dataclass(frozen=True)
class RealPlan:
    """What to look for and to remove in a real tree, and how often."""

    suffix: str
    branch: str
    rounds: int
    # For cold runs, and for work that writes.
    slow_rounds: int


# For Linux's source, and for its headers in /usr/include.
WHOLE_REAL = RealPlan(".rs", "arch", 11, 5)
QUICK_REAL = RealPlan(".h", "netfilter", 1, 1)
