"""The sys_batch interface, case by case, on every backend."""

from tests.c.support import cases

test_slots = cases.tests_of("compat_slots")
test_copies = cases.tests_of("compat_copies")
test_process = cases.tests_of("compat_process")
