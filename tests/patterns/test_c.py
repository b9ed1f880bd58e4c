"""The C interface. Its cases are in tests/c/trees/patterns.c."""

import pytest

from tests.c.support import cases

test_patterns = cases.tests_of("trees_patterns")
test_patterns_sanitized = pytest.mark.host(cases.tests_of("trees_patterns", sanitized=True))
