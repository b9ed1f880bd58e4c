TEST_DEPS += build/tests-asan/trees_rmtree

# The test counts the threads that start, and refuses some.
build/tests/trees_threads build/tests-asan/trees_threads build/tests-tsan/trees_threads: \
	private TEST_LDLIBS += -Wl,--wrap=pthread_create
