"""What is measured, and how thoroughly."""

from dataclasses import dataclass

BATCH = 1024
TREE_FILES = 10_000
FILE_BYTES = 500

CONTROLS = ("empty_function", "vdso")
CHEAP = ("enosys", "getuid", "close_bad_fd", "sched_yield", "write32")
WORKLOADS = (*CHEAP, "statx", "open_read_close", "mmap_file", "proc_read", "send", "du")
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
    *("Sampler", "walk", "rmtree", "stat_many_contended", "c_du"),
)
MEMORY_JOBS = ("stat_many", "read_many", "write_many", "walk", "rmtree")

# What ONLY= may name.
PARTS = (*CONTROLS, *WORKLOADS, "scale", "polled", *JOBS, "memory")

_SMALL = (1, 2, 3, 4, 5, 6, 7, 8)
_SWEEP = (*_SMALL, 12, 16, 32, 64, 128, 256, 512, BATCH, 2048, 4096)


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
        sweep = (*_SMALL, 16, BATCH, 4096)
        if counting:
            return Effort(1, 256, ("getuid",), sweep, (10_000, 100_000), 4000, 1, 200)
        return Effort(3, 4096, ("getuid",), sweep, (10_000, 100_000), 100_000, 1, 2000, (10_000,))
    scale = (10_000, 20_000, 50_000, 100_000)
    if counting:
        return Effort(3, BATCH, CHEAP, _SWEEP, scale, 16_000, 3, 2000)
    return Effort(21, 8192, CHEAP, _SWEEP, scale, 1_000_000, 15, TREE_FILES, (100_000, 1_000_000))
