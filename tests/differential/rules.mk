# One program holds the scenarios of every area.

build/tests/objects/tests/differential/%.o: TEST_CFLAGS += -fno-strict-aliasing

build/tests/differential: $(call objects,tests,tests/differential/*.c) build/tests/support.a $(LIB_STATIC)
	$(TEST_CC) $(TEST_LINK)

TEST_DEPS += build/tests/differential
