# The tests of `batchdev run`. Its fuzzer needs the prefetcher, which the library does not hold.

build/tests/run_hints: $(call objects,tests,$(PREFETCH_SOURCES))
build/tests-asan/run_hints: $(call objects,tests-asan,$(PREFETCH_SOURCES))

TEST_DEPS += run-test-tools
.PHONY: run-test-tools
run-test-tools: | needs-musl
