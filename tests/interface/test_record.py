"""No released interface changes unnoticed."""

import importlib
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.host

INTERFACES = ["c", "compat", "make", "python", "symbols", "uapi"]


def _late(name):
    """A guest collects this file too, and would be slow to load libclang."""
    return importlib.import_module(f".{name}", __package__)


@pytest.mark.parametrize("interface", INTERFACES)
def test_interface_is_as_released(interface):
    record = _late("record")
    assert sorted(record.INTERFACES) == INTERFACES
    if complaint := record.complaint(record.released(interface), record.present(interface)):
        pytest.fail(complaint, pytrace=False)


def test_library_exports_what_the_headers_declare_and_nothing_else():
    exported = {symbol.partition("@")[0] for symbol in _late("record").exported_symbols()}
    advice = "run `make record-interfaces`, which lists new functions in libbatchdev.map"
    assert exported == _late("headers").library_symbols(), advice


def test_a_changed_layout_is_noticed(tmp_path: Path):
    headers, record = _late("headers"), _late("record")
    header = Path(shutil.copy(headers.UAPI / "linux/batchdev.h", tmp_path))
    header.write_text(header.read_text().replace("__u32 ops_per_submit", "__u64 ops_per_submit"))
    complaint = record.complaint(record.released("uapi"), set(headers.facts(tmp_path)))
    assert "- struct batchdev_info: size 64" in complaint
    assert "- struct batchdev_info.max_rings: __u32 at 20" in complaint
    assert "- BATCHDEV_IOC_BIND = " in complaint
    assert "BATCHDEV_IOC_RING_SETUP" not in complaint


def test_a_new_symbol_gets_the_new_version_and_old_ones_keep_theirs():
    updated = _late("version_script").updated
    first = updated("", {"batchdev_old"}, "0.1.0")
    second = updated(first, {"batchdev_old", "batchdev_new"}, "0.2.5")
    assert second == first + "BATCHDEV_0.2 {\nglobal:\n\tbatchdev_new;\n} BATCHDEV_0.1;\n"
    assert updated(second, {"batchdev_old", "batchdev_new"}, "0.3.0") == second
