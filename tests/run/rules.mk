# The tests of `batchdev run`. Its fuzzer needs the prefetcher, which the library does not hold.

build/tests/run_hints: $(call objects,tests,$(PREFETCH_SOURCES))
build/tests-asan/run_hints: $(call objects,tests-asan,$(PREFETCH_SOURCES))

TEST_DEPS += run-test-tools
.PHONY: run-test-tools
run-test-tools: | needs-musl

.PHONY: test-prefetch
SLOW_CHECKS += test-prefetch
test-prefetch: test-deps ## See what batchdev run fetches from a slow mount, on the host, as root
	$(if $(filter 0,$(shell id -u)),,sudo) unshare --mount $(PYTHON) $(PYTEST) -q --as-root tests/run
