"""make install, install-lib and uninstall, always with DESTDIR or as an ordinary user."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from .commands import CHECKOUT, files_under, make, run

pytestmark = pytest.mark.host

VERSION = (CHECKOUT / "VERSION").read_text().strip()
PROGRAMS = Path(__file__).with_name("programs")
NOBODY = 65534


def pkg_config(root, prefix, *words):
    environment = {
        "PKG_CONFIG_SYSROOT_DIR": str(root),
        "PKG_CONFIG_LIBDIR": f"{root}{prefix}/lib/pkgconfig",
    }
    return shlex.split(run("pkg-config", *words, env=os.environ | environment))


@pytest.mark.parametrize(
    ("prefix", "settings"), [("usr", "usr/lib"), ("usr/local", "etc"), ("opt/a & b", "etc")]
)
def test_files_land_where_their_readers_look_and_all_go_again(tmp_path, prefix, settings):
    where = (f"DESTDIR={tmp_path}", f"PREFIX=/{prefix}")
    make("install", *where, umask=0o077)
    assert files_under(tmp_path) >= {
        f"{prefix}/lib/libbatchdev.so.{VERSION}",
        f"{prefix}/include/linux/batchdev.h",
        f"{prefix}/include/batchdev-compat/linux/batch.h",
        f"{prefix}/bin/batchdev",
        f"{prefix}/share/man/man1/batchdev.1",
        f"{prefix}/share/man/man3/libbatchdev.3",
        f"{prefix}/share/man/man3/batchdev_ring.3",
        f"{prefix}/share/man/man3/batchdev_sys_batch.3",
        f"{prefix}/share/man/man4/batch.4",
        f"{settings}/udev/rules.d/60-batchdev.rules",
        f"{settings}/sysusers.d/batchdev.conf",
        f"{settings}/modules-load.d/batchdev.conf",
        f"usr/src/batchdev-{VERSION}/dkms.conf",
    }
    assert all(path.stat().st_mode & 0o777 in (0o644, 0o755) for path in tmp_path.rglob("*"))
    flags = pkg_config(tmp_path, f"/{prefix}", "--cflags", "batchdev-compat")
    assert f"-I{tmp_path}/{prefix}/include/batchdev-compat" in flags

    command = [tmp_path / prefix / "bin/batchdev", "run", "sh", "-c", "echo $LD_PRELOAD"]
    library = tmp_path / prefix / "lib/batchdev/preload.so"
    assert run(*command).strip() == ("" if " " in prefix else str(library))

    make("install", *where)
    make("uninstall", *where)
    assert not list(tmp_path.iterdir())


def test_dkms_gets_the_whole_driver(tmp_path):
    make("install", f"DESTDIR={tmp_path}")
    source = tmp_path / f"usr/src/batchdev-{VERSION}"
    assert files_under(source) == files_under(CHECKOUT / "driver") | {"VERSION", "dkms.conf"}
    assert f'PACKAGE_VERSION="{VERSION}"' in (source / "dkms.conf").read_text()


def test_dkms_gets_new_folders_but_no_products_of_a_build(tmp_path, source_copy):
    for built in "build/lib", "build/bin":
        shutil.copytree(CHECKOUT / built, source_copy / built, symlinks=True)
    (source_copy / "driver/a/b").mkdir(parents=True)
    for name in ("a/b/entry.S", "a/b/entry.o", "batchdev.ko", "batchdev.mod.c", ".main.o.cmd"):
        (source_copy / "driver" / name).touch()
    make("--assume-old=lib-as-owner", "install", f"DESTDIR={tmp_path}/root", cwd=source_copy)
    placed = files_under(tmp_path / f"root/usr/src/batchdev-{VERSION}")
    assert placed - files_under(CHECKOUT / "driver") == {"VERSION", "dkms.conf", "a/b/entry.S"}


def test_install_lib_stays_in_its_prefix_and_uninstall_spares_others(tmp_path):
    (tmp_path / "usr/local/share/man/man3").mkdir(parents=True)
    make("install-lib", f"DESTDIR={tmp_path}")
    assert all(name.startswith("usr/local/") for name in files_under(tmp_path))

    (tmp_path / "usr/local/include/linux/other.h").touch()
    make("uninstall", f"DESTDIR={tmp_path}")
    assert files_under(tmp_path) == {"usr/local/include/linux/other.h"}
    assert (tmp_path / "usr/local/share/man/man3").is_dir()
    assert "nothing is installed" in make("uninstall", f"DESTDIR={tmp_path}")


def test_a_new_version_replaces_the_old(tmp_path, source_copy):
    root = tmp_path / "root"
    make("install", f"DESTDIR={root}")
    for built in "build/lib", "build/bin":
        shutil.copytree(CHECKOUT / built, source_copy / built, symlinks=True)
    (source_copy / "VERSION").write_text("9.8.7\n")
    make("--assume-old=lib-as-owner", "install", f"DESTDIR={root}", cwd=source_copy)
    assert not list(root.rglob(f"*{VERSION}*"))
    assert (root / "usr/local/lib/libbatchdev.so").resolve().name == "libbatchdev.so.9.8.7"

    make("uninstall", f"DESTDIR={root}")
    assert not list(root.iterdir())


def test_a_relative_prefix_is_refused(tmp_path):
    command = ["make", "install-lib", f"DESTDIR={tmp_path}/", "PREFIX=here"]
    result = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
    assert result.returncode
    assert "PREFIX must be an absolute path" in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("compiler", [["cc"], ["c++", "-xc++"], ["cc", "-static"]])
def test_a_program_builds_with_pkg_config_and_runs(tmp_path, compiler):
    make("install-lib", f"DESTDIR={tmp_path}")
    static = ["--static"] * ("-static" in compiler)
    flags = pkg_config(tmp_path, "/usr/local", *static, "--cflags", "--libs", "batchdev")
    run(*compiler, "-Wall", "-Werror", "-o", tmp_path / "hello", PROGRAMS / "hello.c", *flags)
    environment = {"LD_LIBRARY_PATH": f"{tmp_path}/usr/local/lib", "BATCHDEV_BACKEND": "emulator"}
    assert run(tmp_path / "hello", env=environment) == "emulator chosen\n"
    assert pkg_config(tmp_path, "/usr/local", "--modversion", "batchdev") == [VERSION]


def test_only_batchdev_compat_gives_sys_batchs_header(tmp_path):
    make("install-lib", f"DESTDIR={tmp_path}")
    source = tmp_path / "old.c"
    source.write_text(
        "#include <linux/batch.h>\n"
        "int main(void) { syscall_t call = scall0(getpid, 0, 0, 0); long pid = 0;\n"
        "batch(&pid, &call, 1, 0, 0); return pid != syscall(__NR_getpid); }\n"
    )
    flags = pkg_config(tmp_path, "/usr/local", "--cflags", "--libs", "batchdev-compat")
    run("cc", "-o", tmp_path / "old", source, *flags)
    run(tmp_path / "old", env={"LD_LIBRARY_PATH": f"{tmp_path}/usr/local/lib"})
    assert not (tmp_path / "usr/local/include/linux/batch.h").exists()


def test_installing_from_a_fresh_clone_leaves_its_files_to_their_owner(source_copy):
    owner = os.geteuid() or NOBODY
    # pytest's own directories are closed to other users.
    with tempfile.TemporaryDirectory() as home:
        clone = Path(shutil.move(source_copy, home))
        run("chown", "-R", str(owner), home)
        make("install", "CFLAGS=-O0", f"DESTDIR={home}/root", cwd=clone)
        assert (clone / "build/lib/libbatchdev.a").exists()
        assert not (clone / "build/venv").exists()
        assert {path.lstat().st_uid for path in clone.rglob("*")} == {owner}

        as_owner = {"user": owner, "cwd": clone}
        assert "LD_LIBRARY_PATH" in make("install-lib", f"PREFIX={home}/own", **as_owner)
        refused = subprocess.run(
            ["make", "install", f"PREFIX={home}/own"], capture_output=True, text=True, **as_owner
        )
        assert refused.returncode
        assert "needs root" in refused.stderr
        make("uninstall", f"PREFIX={home}/own", **as_owner)
        assert not Path(home, "own").exists()


def test_debian_packages_share_out_the_files(source_copy):
    make("deb", cwd=source_copy, env=os.environ | {"DEB_BUILD_OPTIONS": "noopt"})
    for package, path in [
        ("batchdev-dkms", f"usr/src/batchdev-{VERSION}/dkms.conf"),
        ("batchdev-dkms", "usr/lib/udev/rules.d/60-batchdev.rules"),
        ("batchdev", "/usr/bin/batchdev"),
        ("batchdev", "/usr/lib/batchdev/preload.so"),
        ("libbatchdev1", "/libbatchdev.so.1 "),
        ("libbatchdev-dev", "/pkgconfig/batchdev.pc"),
    ]:
        [archive] = source_copy.glob(f"build/deb/{package}_{VERSION}_*.deb")
        assert path in run("dpkg-deb", "--contents", archive)
