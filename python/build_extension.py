"""Describe the extension batchdev._native to cffi. Run it from the root of the source tree.

setup.py compiles it, library and all. `make python` passes a file name, and gets only the C.
"""

import sys
from pathlib import Path

from cffi import FFI


def files(directory: str, pattern: str) -> list[Path]:
    return sorted(Path(directory).glob(pattern))


def includes() -> str:
    library = [f"<batchdev/{path.name}>" for path in files("libbatchdev/include/batchdev", "*.h")]
    glue = [f'"{path.name}"' for path in files("python/glue", "*.h")]
    return "".join(f"#include {header}\n" for header in library + glue)


builder = FFI()
# core.h goes first, as the others use its types.
for declarations in sorted(files("python/cdef", "*.h"), key=lambda path: path.name != "core.h"):
    builder.cdef(f'# 1 "{declarations}"\n{declarations.read_text()}')
builder.set_source(
    "batchdev._native",
    includes(),
    sources=[
        str(path) for path in files("libbatchdev/src", "**/*.c") + files("python/glue", "*.c")
    ],
    include_dirs=["libbatchdev/include", "driver/uapi", "driver", "python/glue"],
    define_macros=[
        ("_GNU_SOURCE", "1"),
        ("Py_LIMITED_API", "0x030A0000"),
        ("BATCHDEV_VERSION", f'"{Path("VERSION").read_text().strip()}"'),
    ],
    extra_compile_args=["-std=gnu11", "-fvisibility=hidden", "-fno-semantic-interposition", "-g0"],
    extra_link_args=["-pthread", "-Wl,--version-script=python/exports.map"],
    py_limited_api=True,
)

if __name__ == "__main__":
    builder.emit_c_code(sys.argv[1])
