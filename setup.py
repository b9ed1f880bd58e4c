"""What pyproject.toml can't say: the cffi extension, its abi3 wheel, and the native command."""

import shutil
import sysconfig
from pathlib import Path

from setuptools import Command, Extension, setup
from setuptools.command.build_ext import build_ext

FREE_THREADED = sysconfig.get_config_var("Py_GIL_DISABLED")
BUILD = Path("build/setuptools")
COMMAND = BUILD / "command/batchdev"
PRELOAD = BUILD / "command/preload.so"


def sources(*directories: str) -> list[str]:
    return sorted(str(path) for name in directories for path in Path(name).glob("*.c"))


class BuildExtensionAndCommand(build_ext):
    """The command is linked from the objects of the library that the extension has compiled."""

    def compile_like(self, extension: Extension, files: list[str], *flags: str) -> list[str]:
        return self.compiler.compile(
            files,
            output_dir=self.build_temp,
            macros=[*extension.define_macros],
            include_dirs=extension.include_dirs,
            extra_postargs=[*extension.extra_compile_args, *flags],
        )

    def build_extension(self, extension: Extension) -> None:
        # The objects of a former build may have gone, or be another compiler's.
        self.force = True
        super().build_extension(extension)
        library = [name for name in map(str, extension.sources) if name.startswith("libbatchdev/")]
        objects = self.compiler.object_filenames(library, output_dir=self.build_temp)
        objects += self.compile_like(
            extension, sources("libbatchdev/cli", "libbatchdev/src/prefetch")
        )
        # Unlike the linker for programs, this one is given LDFLAGS on every Python.
        linker = [word for word in self.compiler.linker_so if word != "-shared"]  # type: ignore[attr-defined]
        self.mkpath(str(COMMAND.parent))
        self.spawn([*linker, "-pthread", "-o", str(COMMAND), *objects])
        objects = self.compile_like(extension, sources("libbatchdev/preload"), "-U_FORTIFY_SOURCE")
        flags = ["-shared", "-Wl,-z,now", "-Wl,--version-script=libbatchdev/preload/versions.map"]
        self.spawn([*linker, *flags, "-o", str(PRELOAD), *objects, "-ldl"])

    def run(self) -> None:
        super().run()
        # For `python -m batchdev`, which can't know where an installer puts commands.
        package = Path(self.get_ext_fullpath("batchdev._native")).parent
        shutil.copytree(COMMAND.parent, package / "_command", dirs_exist_ok=True)


class CopyCommand(Command):
    """In place of build_scripts, which reads a script as text."""

    def initialize_options(self) -> None:
        self.build_dir: str | None = None

    def finalize_options(self) -> None:
        self.set_undefined_options("build", ("build_scripts", "build_dir"))

    def get_source_files(self) -> list[str]:
        return []

    def run(self) -> None:
        self.run_command("build_ext")
        self.mkpath(str(self.build_dir))
        shutil.copy(COMMAND, str(self.build_dir))


setup(
    cffi_modules=["python/build_extension.py:builder"],
    cmdclass={"build_ext": BuildExtensionAndCommand, "build_scripts": CopyCommand},
    scripts=[str(COMMAND)],
    data_files=[("lib/batchdev", [str(PRELOAD)])],
    options={
        "bdist_wheel": {} if FREE_THREADED else {"py_limited_api": "cp310"},
        "build": {"build_base": str(BUILD)},
    },
)
