"""Describe the extension batchdev._native to cffi. Run it from the root of the source tree.

setup.py compiles it, library and all. `make python` passes a file name, and gets only the C.
"""

import os
import re
import runpy
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

from cffi import FFI

# Free-threaded Python has no stable ABI, so it gets a build of its own.
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")


def files(directory: str, pattern: str) -> list[Path]:
    return sorted(Path(directory).glob(pattern))


def call_numbers() -> str:
    """Declare each system call that the compiler knows. The compiler also gives the values."""
    command = [*shlex.split(os.environ.get("CC", "cc")), "-E", "-dM", "-x", "c", "-"]
    macros = subprocess.check_output(command, input="#include <sys/syscall.h>", text=True)
    names = set(re.findall(r"^#define (__NR_[a-z_]\w*) ", macros, re.MULTILINE))
    names -= {"__NR_arch_specific_syscall", "__NR_syscalls"}
    return "".join(f"#define {name} ...\n" for name in sorted(names))


def preamble(headers: list[Path]) -> str:
    system = ["<fcntl.h>", "<sys/mman.h>", "<sys/socket.h>", "<sys/stat.h>", "<sys/syscall.h>"]
    ours = [f'"{header}"' for header in headers]
    includes = "".join(f"#include {header}\n" for header in system + ours)
    return f"{includes}#define PyInit__native bdpy_cffi_module\n"


def sources() -> list[str]:
    library = [path for path in files("libbatchdev/src", "*/*.c") if path.parent.name != "prefetch"]
    return list(map(str, library + files("python/glue", "*.c")))


builder = FFI()
# cffi runs this file by its path, so its neighbour can't be imported.
declarations, headers = runpy.run_path("python/declarations.py")["generate"](
    Path("python/batchdev")
)
builder.cdef(declarations)
builder.cdef(call_numbers())
builder.set_source(
    "batchdev._native",
    preamble(headers),
    sources=sources(),
    include_dirs=[
        ".",
        "libbatchdev/include",
        "libbatchdev/src",
        "driver/uapi",
        "driver",
        "python/glue",
        "python/include",
    ],
    define_macros=[
        ("_GNU_SOURCE", "1"),
        *([("Py_LIMITED_API", "0x030A0000")] if STABLE_ABI else []),
        ("BATCHDEV_VERSION", f'"{Path("VERSION").read_text().strip()}"'),
    ],
    extra_compile_args=["-std=gnu11", "-fvisibility=hidden", "-fno-semantic-interposition", "-g0"],
    extra_link_args=["-pthread", "-Wl,--version-script=python/exports.map"],
    py_limited_api=STABLE_ABI,
)

if __name__ == "__main__":
    builder.emit_c_code(sys.argv[1])
