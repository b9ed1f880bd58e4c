"""The library builds with musl, without a warning, and works. `make test-musl` goes further."""

import pytest

from tests.install.commands import CHECKOUT, run

pytestmark = pytest.mark.host

BUILT = CHECKOUT / "build/musl"


def test_the_shared_library_exports_what_glibcs_build_does():
    def exported(library):
        names = run("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()
        return set(names) - {"_init", "_fini"}

    assert exported(BUILT / "libbatchdev.so") == exported(CHECKOUT / "build/lib/libbatchdev.so")


def test_examples_agree_with_the_system():
    assert "ld-musl" in run("readelf", "--program-headers", BUILT / "examples/du")
    assert run(BUILT / "examples/which", "sh") == run("which", "sh")
    tree = "/usr/include"
    assert run(BUILT / "examples/du", tree).split() == run("du", "-s", tree).split()
