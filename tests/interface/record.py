"""The interfaces that programs rely on, one fact a line. Run it to rewrite released/."""

import enum
import inspect
import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import batchdev
from batchdev import aio

from . import headers

RELEASED = Path(__file__).with_name("released")
_PROTOCOLS = re.compile(r"__(a?enter|a?exit|a?iter|a?next|await|bool|call|getitem|index|len)__")
# The other classes are made only by the package, so their constructors stay private.
_CONSTRUCTORS = {"Batch.__init__", "Report.__init__", "Sampler.__init__"}


def _output(*command: str) -> str:
    return subprocess.check_output(command, cwd=headers.CHECKOUT, text=True)


def exported_symbols() -> list[str]:
    """Each as NAME@@VERSION."""
    table = _output("nm", "--dynamic", "--defined-only", "build/lib/libbatchdev.so")
    return re.findall(r"^\w+ [^A] (\S+)$", table, re.MULTILINE)


def _library() -> list[str]:
    dynamic = _output("objdump", "--private-headers", "build/lib/libbatchdev.so")
    return [f"soname {re.findall(r'SONAME +(.+)', dynamic)[0]}", *exported_symbols()]


def _signature(function: Callable[..., object]) -> str:
    parameters = inspect.signature(function).parameters.values()
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    text = re.sub(r" at 0x\w+", "", str(inspect.Signature(bare)))
    return f"{text} async" if inspect.iscoroutinefunction(function) else text


def _describe_class(name: str, cls: type) -> Iterator[str]:
    yield f"class {name}"
    if issubclass(cls, enum.Enum):
        yield from (f"{name}.{member.name} = {member.value!r}" for member in cls)
        return
    members = {}
    for base in reversed(cls.__mro__):
        if base.__module__.startswith("batchdev"):
            members |= dict.fromkeys(inspect.get_annotations(base)) | vars(base)
        elif base is not object and base.__module__ in ("builtins", "collections.abc"):
            yield f"class {name} is {base.__name__}"
    for member in members:
        value = getattr(cls, member, None)
        is_special = f"{name}.{member}" in _CONSTRUCTORS or _PROTOCOLS.fullmatch(member)
        if member.startswith("_") and not is_special:
            continue
        is_python = inspect.isfunction(value) or inspect.ismethod(value)
        yield f"{name}.{member}{_signature(value) if is_python else ''}"


def _python() -> Iterator[str]:
    for name in batchdev.__all__:
        value = getattr(batchdev, name)
        if inspect.isclass(value):
            yield from _describe_class(name, value)
        elif inspect.isroutine(value):
            yield f"{name}{_signature(value)}"
        else:
            yield f"{name} = {value!r}" if isinstance(value, int) else name
    for name in aio.__all__:
        yield f"aio.{name}{_signature(getattr(aio, name))}"


def _make_targets() -> list[str]:
    return re.findall(r"^\S+", _output("make", "-s", "--no-print-directory", "help"), re.MULTILINE)


INTERFACES = {
    "uapi": lambda: headers.facts(headers.UAPI),
    "c": lambda: headers.facts(headers.LIBRARY),
    "compat": lambda: headers.facts(headers.COMPAT),
    "symbols": _library,
    "python": _python,
    "make": _make_targets,
}


def present(interface: str) -> set[str]:
    return set(INTERFACES[interface]())


def released(interface: str) -> set[str]:
    return set((RELEASED / f"{interface}.txt").read_text().splitlines())


def complaint(released: set[str], present: set[str]) -> str:
    """What differs and what to do about it, or "" if nothing does."""
    lines = []
    if lost := sorted(released - present):
        lines += ["Released, but now changed or gone, which breaks programs. Put it back:"]
        lines += [f"  - {fact}" for fact in lost]
        lines += ["(A Python signature that only gains optional parameters counts as new.)"]
    if new := sorted(present - released):
        lines += ["New. If it is meant to be public for good, run `make record-interfaces`"]
        lines += ["and commit what that changes:", *(f"  + {fact}" for fact in new)]
    return "\n".join(lines)


if __name__ == "__main__":
    for interface in INTERFACES:
        text = "".join(f"{fact}\n" for fact in sorted(present(interface)))
        (RELEASED / f"{interface}.txt").write_text(text)
