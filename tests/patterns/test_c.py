"""The C interface. Its cases are in tests/c/patterns.c."""

import pytest

from tests.c.support import cases

test_patterns = cases.tests_of("patterns")
test_patterns_sanitized = pytest.mark.host(cases.tests_of("patterns", sanitized=True))
