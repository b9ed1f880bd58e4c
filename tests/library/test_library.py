"""The C library's own interface. The cases are in tests/c/library/*.c."""

import pytest

from tests.c.support import cases

test_builder = cases.tests_of("library_builder")
test_calls = cases.tests_of("library_calls")
test_runs = cases.tests_of("library_runs")
test_descriptor = cases.tests_of("library_descriptor")
test_numbers = cases.tests_of("library_numbers")
test_interrupts = cases.tests_of("library_interrupts")
test_fork = cases.tests_of("library_fork")
test_rings = cases.tests_of("library_rings")
test_workers = cases.tests_of("library_workers")

test_builder_sanitized = pytest.mark.host(cases.tests_of("library_builder", sanitized=True))
test_calls_sanitized = pytest.mark.host(cases.tests_of("library_calls", sanitized=True))
test_runs_sanitized = pytest.mark.host(cases.tests_of("library_runs", sanitized=True))
test_rings_sanitized = pytest.mark.host(cases.tests_of("library_rings", sanitized=True))
test_workers_sanitized = pytest.mark.host(cases.tests_of("library_workers", sanitized=True))
