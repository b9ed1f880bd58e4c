"""Print the seccomp filter that Podman gives a container by default, as BPF.

    /usr/bin/python3 bench/compile_profile.py ROOT

ROOT has Debian's golang-github-containers-common unpacked. Podman picks the profile's rules by
the architecture and the container's capabilities, and crun passes them to libseccomp in order.
This runs on the system's Python, for which libseccomp's bindings are packaged.
"""

import json
import sys
from pathlib import Path
from typing import Any

import seccomp  # type: ignore[import-not-found]
import tomllib

# The benchmark's guests are x86-64. Podman uses Go's name for that.
_ARCHITECTURE = "amd64"
_ALSO_RUNS = (seccomp.Arch.X86, seccomp.Arch.X32)


def _action(name: str, errno: int | None) -> int:
    actions = {"SCMP_ACT_ALLOW": seccomp.ALLOW, "SCMP_ACT_ERRNO": seccomp.ERRNO(errno or 1)}
    return int(actions[name])


def _applies(rule: dict[str, Any], capabilities: set[str]) -> bool:
    includes, excludes = rule.get("includes", {}), rule.get("excludes", {})
    return (
        _ARCHITECTURE in includes.get("arches", [_ARCHITECTURE])
        and _ARCHITECTURE not in excludes.get("arches", [])
        and capabilities.issuperset(includes.get("caps", []))
        and capabilities.isdisjoint(excludes.get("caps", []))
    )


def _condition(argument: dict[str, Any]) -> object:
    relation = getattr(seccomp, argument["op"].removeprefix("SCMP_CMP_"))
    return seccomp.Arg(argument["index"], relation, argument["value"], argument["valueTwo"])


def main() -> None:
    shared = Path(sys.argv[1], "usr/share/containers")
    profile = json.loads((shared / "seccomp.json").read_text())
    settings = tomllib.loads((shared / "containers.conf").read_text())
    capabilities = {f"CAP_{name}" for name in settings["containers"]["default_capabilities"]}

    program = seccomp.SyscallFilter(_action(profile["defaultAction"], profile["defaultErrnoRet"]))
    for architecture in _ALSO_RUNS:
        program.add_arch(architecture)
    for rule in profile["syscalls"]:
        action = _action(rule["action"], rule.get("errnoRet"))
        conditions = [_condition(argument) for argument in rule.get("args") or []]
        for name in rule["names"] if _applies(rule, capabilities) else []:
            # As crun does, pass over a name that libseccomp has never heard of.
            if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) != -1:
                program.add_rule(action, name, *conditions)
    program.export_bpf(sys.stdout)


if __name__ == "__main__":
    main()
