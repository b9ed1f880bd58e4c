# Random programs, compared with a model.

.PHONY: test-programs

PROGRAMS ?= 100000

build/tests/programs: $(call objects,tests,tests/programs/*.c) build/tests/support.a $(LIB_STATIC)
	$(TEST_CC) $(TEST_LINK)

build/tests-asan/programs: $(call objects,tests-asan,tests/programs/*.c) build/tests-asan/support.a
	$(TEST_CC) $(SANITIZE) $(TEST_LINK)

TEST_DEPS += build/tests/programs
SLOW_CHECKS += test-programs

test-programs: build/tests/programs vm-ready ## Compare each backend with a model, in a guest [PROGRAMS=100000] [SEED=n] [TRIAL=n]
	$(VM_RUN) -- '$< $(PROGRAMS) $(SEED) $(if $(SEED),$(TRIAL))'
