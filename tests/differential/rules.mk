# One program holds the scenarios of every area.

build/tests/differential: $(wildcard tests/differential/*.[ch]) build/tests/support.a $(LIB_STATIC) \
		$(TEST_HEADERS)
	$(TEST_CC) -fno-strict-aliasing -o $@ $(filter %.c %.a,$^)

TEST_DEPS += build/tests/differential
