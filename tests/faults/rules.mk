# The tracer with which a host's test makes system calls fail.

build/tests/tracer.so: tests/faults/tracer.c | needs-build
	@mkdir -p $(@D)
	$(TEST_CC) -shared -fPIC -o $@ $<

TEST_DEPS += build/tests/tracer.so
