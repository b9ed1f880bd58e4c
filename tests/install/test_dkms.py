"""Which kernels dkms.conf takes. `make test-install` runs DKMS itself."""

import pytest

from tests.vm import kernels

from .commands import CHECKOUT, make, run

pytestmark = pytest.mark.host

STOCK = {"X86_64", "KPROBES", "AUDITSYSCALL", "KALLSYMS_ALL"}

# As DKMS 3.0.10 does it: the file is read two calls deep, with another kernel's name in scope.
READ = """
install_tree=$1 kernel_source_dir=$1/target/build kernelver=target
safe_source() { . ./dkms.conf; }
read_conf() { local kernelver=other; safe_source; }
read_conf
[[ $AUTOINSTALL ]] && echo autoinstall
[[ $BUILD_EXCLUSIVE_KERNEL && ! target =~ $BUILD_EXCLUSIVE_KERNEL ]] || echo build
"""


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
        ((6, 12, 0), STOCK - {"KPROBES"}, False),
        ((6, 12, 0), STOCK - {"KALLSYMS_ALL"}, False),
        ((6, 12, 0), STOCK - {"KALLSYMS_ALL", "AUDITSYSCALL"}, True),
    ],
)
def test_only_kernels_that_fit_are_tried(tmp_path, version, options, fits):
    headers = tmp_path / "target/build"
    generated = headers / "include/generated/uapi/linux"
    generated.mkdir(parents=True)
    code = int.from_bytes(bytes(version), "big")
    (generated / "version.h").write_text(f"#define LINUX_VERSION_CODE {code}\n")
    (headers / ".config").write_text("".join(f"CONFIG_{option}=y\n" for option in options))

    verdict = run("bash", "-c", READ, "bash", tmp_path, cwd=CHECKOUT).split()
    assert verdict == (["autoinstall", "build"] if fits else [])


def test_missing_headers_fail_no_upgrade_but_get_dkms_own_message(tmp_path):
    assert run("bash", "-c", READ, "bash", tmp_path, cwd=CHECKOUT).split() == ["build"]


def test_installed_source_builds_with_dkms_command(tmp_path):
    kernel = kernels.get()
    make("install", f"DESTDIR={tmp_path}")
    [source] = (tmp_path / "usr/src").iterdir()
    headers = kernel.build_tree.headers
    make("-j2", f"KERNELRELEASE={kernel.release}", "-C", headers, f"M={source}")
    module = (source / "batchdev.ko").read_bytes()
    assert f"vermagic={kernel.release} ".encode() in module
    assert f"\0version={(CHECKOUT / 'VERSION').read_text().strip()}\0".encode() in module
