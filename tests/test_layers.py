"""tools/layers.py notices each way in which the layout can go wrong."""

import subprocess
import sys

import pytest

from tests.conftest import CHECKOUT

pytestmark = pytest.mark.host

LIBRARY = "libbatchdev/src"
SOUND = {
    f"{LIBRARY}/base/low.h": "int low(void);\nint high(void);\nstruct high;",
    f"{LIBRARY}/base/low.c": (
        '#include "low.h"\n/* high() */\n'
        'int low(void) { struct high it = { .high = sizeof("high }") }; return (&it)->high; }'
    ),
    f"{LIBRARY}/run/high.h": "extern int count;",
    f"{LIBRARY}/run/high.c": (
        '#include "base/low.h"\nint count = 1;\nDEFINE_ROWS(low)\n'
        "__attribute__((flatten)) int high(void)\n{\n\treturn low();\n}"
    ),
    f"{LIBRARY}/jobs/job.h": "",
    "driver/ring.h": "",
    "driver/write.c": '#include "ring.h"\nvoid submit(void) {}',
    "python/batchdev/__init__.py": "from ._a import A",
    "python/batchdev/_a.py": "import os\nfrom . import _b",
    "python/batchdev/_b.py": "",
}


def check(root, files):
    for name, text in (SOUND | files).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    command = [sys.executable, CHECKOUT / "tools/layers.py", root]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, done.stderr


def test_a_sound_layout_passes(tmp_path):
    assert check(tmp_path, {}) == (0, "")


@pytest.mark.parametrize(
    ("file", "text", "complaint"),
    [
        (f"{LIBRARY}/base/up.c", '#include "run/high.h"', "includes high.h, but"),
        (f"{LIBRARY}/base/up.c", '#include "../run/high.h"', "includes high.h, but"),
        (f"{LIBRARY}/base/up.c", "int up(void) { return high(); }", "names high, but"),
        (f"{LIBRARY}/base/up.c", "static int *up = &count;", "names count, but"),
        (f"{LIBRARY}/base/up.h", "#define UP \\\n high()", "names high, but"),
        (f"{LIBRARY}/map/beside.c", '#include "jobs/job.h"', "jobs is not below"),
        (f"{LIBRARY}/attic/new.c", "", "attic is on no layer"),
        ("driver/shared/up.h", '#include "ring.h"', "driver is not below driver/shared"),
        ("driver/ring.c", "void ring(void) { submit(); }", "driver/ring names submit"),
        ("driver/ring.c", "static struct ops ops = { .write = submit };", "a circle"),
        ("python/batchdev/_b.py", "def late():\n from ._a import A", "_b imports batchdev._a.A"),
        ("python/batchdev/_b.py", "if TYPE_CHECKING:\n from . import _a", "a circle"),
        ("python/batchdev/_b.py", "from . import A", "a circle"),
        ("python/batchdev/_b.py", "import batchdev", "a circle"),
    ],
)
def test_a_fault_is_named(tmp_path, file, text, complaint):
    status, output = check(tmp_path, {file: text})
    assert status == 1
    assert complaint in output
