"""A real container for a guest: crun, an overlay for its root, and Podman's default filter."""

import base64
import json
import shlex
import sys
from pathlib import Path

from tests.vm import cache, debian, host

_LAUNCHER = """\
#!/bin/bash
# Run the arguments in a container whose root is the first.
set -eu
mkdir -p /run/bundle
cp {config} /run/bundle
ln -sfn "$1" /run/bundle/root
for name in bin lib lib64; do ln -sfn "usr/$name" "$1/$name"; done
printf '%q ' exec env "BATCHDEV_BACKEND=$BATCHDEV_BACKEND" "${{@:2}}" >"$1/command"
export LD_LIBRARY_PATH={crun}/usr/lib/x86_64-linux-gnu
exec {crun}/usr/bin/crun --cgroup-manager=disabled run --bundle /run/bundle bench </dev/null
"""


def _unpack(root: Path) -> None:
    with debian.apt() as apt:
        apt.unpack(["crun", "libyajl2"], root)


def _bind(path: str, *options: str) -> dict[str, object]:
    return {"destination": path, "source": path, "type": "bind", "options": ["rbind", *options]}


def launcher(directory: Path, profile: Path) -> Path:
    """Write a program, `launcher ROOT COMMAND...`, whose container has this compiled filter."""
    borrowed = sorted({"/usr", "/sys", sys.base_prefix, str(host.CHECKOUT)})
    config = {
        "ociVersion": "1.0.0",
        "root": {"path": "root"},
        "process": {
            "args": ["/bin/bash", "/command"],
            "cwd": str(host.CHECKOUT),
            "env": ["PATH=/usr/bin"],
            "user": {"uid": 0, "gid": 0},
            "noNewPrivileges": True,
        },
        "mounts": [
            {"destination": "/proc", "source": "proc", "type": "proc"},
            {"destination": "/dev", "source": "tmpfs", "type": "tmpfs"},
            _bind("/dev/batch"),
            *(_bind(path, "ro") for path in borrowed),
        ],
        "linux": {"namespaces": [{"type": name} for name in ("mount", "pid", "ipc", "uts")]},
        "annotations": {
            "run.oci.seccomp_bpf_data": base64.b64encode(profile.read_bytes()).decode()
        },
    }
    config_path, program = directory / "config.json", directory / "contained"
    config_path.write_text(json.dumps(config))
    crun = shlex.quote(str(cache.entry("crun", _unpack)))
    program.write_text(_LAUNCHER.format(config=shlex.quote(str(config_path)), crun=crun))
    program.chmod(0o755)
    return program
