# The benchmark. docs/performance.md describes it, and `python -m bench --help` has more options.

.PHONY: bench bench-docs

BENCH_QUICK := $(if $(filter-out 0,$(QUICK)),--quick)
BENCH_RUNNER := build/bench/runner
BENCH_SOURCES := $(wildcard bench/runner/*.c)
BENCH_OBJECTS := $(BENCH_SOURCES:bench/runner/%.c=build/bench/objects/%.o)

build/bench/objects/%.o: bench/runner/%.c | needs-build needs-bench
	@mkdir -p $(@D)
	$(CC) $(LIB_CPPFLAGS) $(COMPAT_CPPFLAGS) -std=gnu11 -Wall -Wextra -O2 -g -MMD -MP -c -o $@ $<

# Static, so that no contender pays for a PLT, and a guest starts it quickly.
$(BENCH_RUNNER): $(BENCH_OBJECTS) $(LIB_STATIC)
	$(CC) -static -pthread -o $@ $^ -luring

# The rivals take minutes to compile, so a quick run does without them, and a guest uses none.
bench: $(BENCH_RUNNER) python examples | needs-bench ## Measure all contenders [QUICK=1] [ONLY='getuid ...'] [WHERE=native|guest] [LATEST=0] [SYS_BATCH_KO=path]
	$(if $(BENCH_QUICK)$(filter guest,$(WHERE)),,tools/setup bench-rivals || echo 'going on without them')
	$(if $(filter guest,$(WHERE)),,$(MAKE) -s build/tests/fuse_mock || echo 'going on without a slow mount')
	$(PYTHON) -m bench run $(BENCH_QUICK) $(if $(WHERE),--where $(WHERE)) \
		$(if $(filter 0,$(LATEST)),--no-latest) $(if $(SYS_BATCH_KO),--sys-batch-ko '$(SYS_BATCH_KO)') $(ONLY)

bench-docs: | needs-bench ## Put the latest benchmark's figures in the README and docs/performance.md
	$(PYTHON) -m bench docs

TEST_DEPS += $(BENCH_RUNNER)
TIDY_FLAGS += $(COMPAT_CPPFLAGS)
lint-tidy lint-types test-deps: | needs-bench

-include $(BENCH_OBJECTS:.o=.d)
