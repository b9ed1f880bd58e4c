"""Which kernels dkms.conf takes. `make test-install` runs DKMS itself."""

import pytest

from tests.vm import kernels

from .commands import CHECKOUT, make, run

pytestmark = pytest.mark.host

STOCK = {"X86_64", "MODULES", "KPROBES", "AUDITSYSCALL", "KALLSYMS_ALL"}
ARM64 = STOCK - {"X86_64"} | {"ARM64"}

# Both read the file two calls deep. While 3.0.10 picks modules to install, it names another kernel.
DKMS = """#!/bin/bash
[[ $1 != --version ]] || exec echo dkms-{release}
install_tree=$1 kernelver=target
safe_source() {{ . ./dkms.conf; }}
read_conf() {{ local kernelver=$1 kernel_source_dir=$install_tree/$1/build; safe_source; }}
(read_conf {named}; [[ ! $AUTOINSTALL ]] || echo autoinstall)
read_conf target
[[ $BUILD_EXCLUSIVE_KERNEL && ! target =~ $BUILD_EXCLUSIVE_KERNEL ]] || echo build
"""


def verdict(tree, release):
    dkms = tree / "dkms"
    dkms.write_text(DKMS.format(release=release, named="other" if release < "3.1" else "target"))
    dkms.chmod(0o755)
    return run(dkms, tree, cwd=CHECKOUT).split()


@pytest.mark.parametrize(
    ("version", "options", "fits"),
    [
        ((5, 15, 160), STOCK, False),
        ((6, 1, 84), STOCK, False),
        ((6, 1, 85), STOCK, True),
        ((6, 5, 13), STOCK, False),
        ((6, 6, 25), STOCK, False),
        ((6, 6, 26), STOCK, True),
        ((6, 7, 12), STOCK, False),
        ((6, 8, 4), STOCK, False),
        ((6, 8, 5), STOCK, True),
        ((7, 3, 0), STOCK, True),
        ((6, 12, 0), STOCK - {"X86_64"}, False),
        ((6, 12, 0), STOCK - {"MODULES"}, False),
        ((6, 12, 0), STOCK - {"KPROBES"}, False),
        ((6, 12, 0), STOCK | {'UNUSED_KSYMS_WHITELIST=""'}, False),
        ((6, 12, 0), STOCK | {'UNUSED_KSYMS_WHITELIST="spared"'}, True),
        ((6, 12, 0), STOCK - {"KALLSYMS_ALL"}, False),
        ((6, 12, 0), STOCK - {"KALLSYMS_ALL", "AUDITSYSCALL"}, True),
        ((6, 12, 0), STOCK | {"LTO", "CFI_CLANG"}, True),
        ((6, 0, 19), ARM64, False),
        ((6, 1, 0), ARM64, True),
        ((6, 5, 13), ARM64, True),
        ((7, 3, 0), ARM64, True),
        ((6, 12, 0), ARM64 - {"MODULES"}, False),
        ((6, 12, 0), ARM64 - {"KPROBES"}, False),
        ((6, 12, 0), ARM64 - {"KALLSYMS_ALL", "AUDITSYSCALL"}, False),
        ((6, 12, 0), ARM64 | {'UNUSED_KSYMS_WHITELIST=""'}, False),
        ((6, 12, 0), ARM64 | {"CPU_BIG_ENDIAN"}, False),
        ((6, 12, 0), ARM64 | {"LTO"}, True),
        ((6, 12, 0), ARM64 | {"LTO_NONE", "CFI_CLANG", "ARM64_BTI_KERNEL"}, True),
        ((6, 12, 0), ARM64 | {"LTO", "CFI_CLANG"}, False),
        ((6, 12, 0), ARM64 | {"LTO", "ARM64_BTI_KERNEL"}, False),
        ((7, 3, 0), ARM64 | {"LTO", "CFI"}, False),
    ],
)
def test_only_kernels_that_fit_are_tried(tmp_path, version, options, fits):
    headers = tmp_path / "target/build"
    generated = headers / "include/generated/uapi/linux"
    generated.mkdir(parents=True)
    code = int.from_bytes(bytes(version), "big")
    (generated / "version.h").write_text(f"#define LINUX_VERSION_CODE {code}\n")
    lines = [f"CONFIG_{option}{'=y' * ('=' not in option)}\n" for option in options]
    (headers / ".config").write_text("".join(lines))

    assert verdict(tmp_path, "3.0.10") == ["autoinstall", "build"] * fits
    assert verdict(tmp_path, "3.2.2") == ["autoinstall"] + ["build"] * fits


def test_missing_headers_are_left_to_dkms(tmp_path):
    assert verdict(tmp_path, "3.0.10") == verdict(tmp_path, "3.2.2") == ["autoinstall", "build"]


def test_autoinstall_is_on_for_a_package_script_that_sets_no_variable():
    assert run("bash", "-c", '. ./dkms.conf; echo "$AUTOINSTALL"', cwd=CHECKOUT) == "yes\n"


def test_installed_source_builds_with_dkms_command(tmp_path):
    kernel = kernels.get()
    make("install", f"DESTDIR={tmp_path}")
    [source] = (tmp_path / "usr/src").iterdir()
    headers = kernel.build_tree.headers
    make("-j2", f"KERNELRELEASE={kernel.release}", "-C", headers, f"M={source}")
    module = (source / "batchdev.ko").read_bytes()
    assert f"vermagic={kernel.release} ".encode() in module
    assert f"\0version={(CHECKOUT / 'VERSION').read_text().strip()}\0".encode() in module
