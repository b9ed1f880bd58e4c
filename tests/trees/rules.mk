TEST_DEPS += build/tests-asan/trees_rmtree
