# The file system with quirks that tests mount in a guest. quirks.h has its switches.

build/tests/fuse_mock: $(wildcard tests/fuse/*.[ch]) | needs-build needs-fuse
	@mkdir -p $(@D)
	$(TEST_CC) -o $@ $(filter %.c,$^) -lfuse3

TEST_DEPS += build/tests/fuse_mock
lint-tidy: | needs-fuse
