"""Fail unless this Python, and the package that it imports, run on musl and nothing else."""

import subprocess
import sys
from pathlib import Path

from batchdev import _native


def symbols(file, which):
    command = ["nm", "--dynamic", "--just-symbols", which, file]
    return set(subprocess.check_output(command, text=True).split())


mapped = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
[musl] = [path for path in mapped if path.endswith("-musl/libc.so")]
assert not [path for path in mapped if path.endswith("/libc.so.6")]
assert _native.__file__.startswith(sys.prefix)

# The adapter must not stand in for something that the package needs and musl lacks.
lacking = symbols(_native.__file__, "--undefined-only") - symbols(musl, "--defined-only")
weak_or_pythons = ("Py", "_Py", "_ITM_", "__register_frame", "__deregister_frame")
assert not {name for name in lacking if not name.startswith(weak_or_pythons)}, lacking
