"""The cases in tests/c/safety/*.c. Each file begins by saying what it shows."""

from tests.c.support import cases

# The same rules as for a direct call
test_observers = cases.tests_of("safety_observers")
test_privileges = cases.tests_of("safety_privileges")

# Exactly once
test_signals = cases.tests_of("safety_signals")
test_stopping = cases.tests_of("safety_stopping")
test_release = cases.tests_of("safety_release")
test_return = cases.tests_of("safety_return")

# Only the owner
test_owner = cases.tests_of("safety_owner")
test_writes = cases.tests_of("safety_writes")

# Nothing hurts the kernel
test_lifetime = cases.tests_of("safety_lifetime")
test_input = cases.tests_of("safety_input")
test_limits = cases.tests_of("safety_limits")
test_threads = cases.tests_of("safety_threads")
test_allocation = cases.tests_of("safety_allocation")
