"""What the public C headers promise, as the compiler sees it."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

from clang.cindex import Cursor, CursorKind, Diagnostic, Index, LinkageKind, TranslationUnit

CHECKOUT = Path(__file__).resolve().parents[2]
UAPI = CHECKOUT / "driver/uapi"
LIBRARY = CHECKOUT / "libbatchdev/include"
COMPAT = CHECKOUT / "libbatchdev/compat/include"
INCLUDE_FLAGS = [f"-I{directory}" for directory in (UAPI, LIBRARY, COMPAT)]
_UNPROMISED_MACROS = {"BATCHDEV_BEGIN_DECLS", "BATCHDEV_END_DECLS"}


def names(directory: Path) -> list[str]:
    """The headers under an include directory, as a program would name them."""
    return sorted(str(path.relative_to(directory)) for path in directory.rglob("*.h"))


def _includes(directory: Path) -> str:
    return "".join(f"#include <{name}>\n" for name in names(directory))


@cache
def _declarations(directory: Path) -> list[Cursor]:
    builtin = subprocess.check_output(["gcc", "-print-file-name=include"], text=True).strip()
    unit = Index.create().parse(
        "all.c",
        [f"-I{directory}", *INCLUDE_FLAGS, "-isystem", builtin],
        [("all.c", _includes(directory))],
        TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD,
    )
    errors = [str(found) for found in unit.diagnostics if found.severity >= Diagnostic.Error]
    assert not errors, errors
    return [
        cursor
        for cursor in unit.cursor.get_children()
        if cursor.location.file and Path(cursor.location.file.name).is_relative_to(directory)
    ]


def _describe(cursor: Cursor) -> list[str]:
    name, kind = cursor.spelling, cursor.kind
    if kind in (CursorKind.FUNCTION_DECL, CursorKind.VAR_DECL):
        return [f"{name}: {cursor.type.spelling}"]
    if kind == CursorKind.TYPEDEF_DECL:
        return [f"typedef {name}: {cursor.underlying_typedef_type.spelling}"]
    if kind == CursorKind.ENUM_DECL:
        return [f"{value.spelling} = {value.enum_value}" for value in cursor.get_children()]
    if kind == CursorKind.STRUCT_DECL and cursor.is_definition():
        return [f"struct {name}: size {cursor.type.get_size()}"] + [
            f"struct {name}.{field.spelling}: {field.type.spelling} "
            f"at {field.get_field_offsetof() // 8}"
            for field in cursor.type.get_fields()
            # Reserved fields are there to be given a meaning.
            if field.spelling != "reserved"
        ]
    return []


def _values(directory: Path, constants: list[str]) -> list[str]:
    prints = "".join(f'printf("{name} = %lld\\n", (long long)({name}));' for name in constants)
    source = f"{_includes(directory)}#include <stdio.h>\nint main(void) {{ {prints} }}"
    with tempfile.TemporaryDirectory() as scratch:
        program = f"{scratch}/values"
        command = ["gcc", f"-I{directory}", *INCLUDE_FLAGS, "-o", program, "-xc", "-"]
        subprocess.run(command, input=source, text=True, check=True)
        return subprocess.check_output(program, text=True).splitlines()


def _macros(directory: Path) -> list[str]:
    constants, with_parameters = [], []
    for cursor in _declarations(directory):
        if cursor.kind != CursorKind.MACRO_DEFINITION or cursor.spelling in _UNPROMISED_MACROS:
            continue
        name, *body = cursor.get_tokens()
        words = [token.spelling for token in body]
        if words[:1] == ["("] and body[0].extent.start.offset == name.extent.end.offset:
            # In the UAPI, what a macro computes is part of the ABI.
            promised = words if directory == UAPI else words[: words.index(")") + 1]
            with_parameters.append(f"#define {name.spelling}{''.join(promised)}")
        elif words:
            constants.append(name.spelling)
    return with_parameters + _values(directory, constants)


def facts(directory: Path) -> list[str]:
    """One line for each header, function, type, field and constant under an include directory."""
    declared = [fact for cursor in _declarations(directory) for fact in _describe(cursor)]
    return _includes(directory).splitlines() + declared + _macros(directory)


def library_symbols() -> set[str]:
    """All that the headers say libbatchdev defines."""
    return {
        cursor.spelling
        for cursor in _declarations(LIBRARY) + _declarations(COMPAT)
        if cursor.linkage == LinkageKind.EXTERNAL
        and cursor.kind in (CursorKind.FUNCTION_DECL, CursorKind.VAR_DECL)
        and cursor.spelling.startswith("batchdev_")
    }
