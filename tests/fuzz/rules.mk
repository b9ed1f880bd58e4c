# The fuzzers: driver/ is of the device, in a guest, and library.c of libbatchdev, on the host.

.PHONY: fuzz fuzz-lib

FUZZ_SECONDS ?= 60
SLOW_CHECKS += fuzz fuzz-lib

build/tests/fuzz_driver: $(wildcard tests/fuzz/driver/*.[ch]) build/tests/support.a $(TEST_HEADERS)
	$(TEST_CC) -o $@ $(filter %.c %.a,$^)

TEST_DEPS += build/tests/fuzz_driver

# The time limit leaves room for booting, for finding a hang, and for the leak scan.
fuzz: build/tests/fuzz_driver vm-ready ## Fuzz the driver on the debug kernel [FUZZ_SECONDS=60] [SEED=n] [EPISODE=n]
	$(VM) run --kernel $(or $(KERNEL),debug) --timeout $$(($(FUZZ_SECONDS) + 900)) -- \
		'$< $(FUZZ_SECONDS) $(SEED) $(if $(SEED),$(EPISODE))'

FUZZ_LIB_SOURCES := tests/fuzz/library.c $(filter-out %/main.c,$(wildcard tests/programs/*.c)) \
	$(LIB_SOURCES)

build/fuzz/library: $(FUZZ_LIB_SOURCES) tests/programs/program.h $(TEST_HEADERS) | needs-fuzz-lib
	@mkdir -p $(@D)/corpus
	clang $(TEST_CPPFLAGS) $(TEST_CFLAGS) $(SANITIZE) -fsanitize=fuzzer -o $@ $(filter %.c,$^)

fuzz-lib: build/fuzz/library ## Fuzz the library and the interpreter with libFuzzer [FUZZ_SECONDS=60] [SEED=n]
	$< -max_total_time=$(FUZZ_SECONDS) $(if $(SEED),-seed=$(SEED)) -timeout=60 -verbosity=0 \
		-print_final_stats=1 -artifact_prefix=$(<D)/ $(<D)/corpus
