# The manual's lines for a container and for a service, under the real Podman and systemd.

.PHONY: test-container
SLOW_CHECKS += test-container

# Not named test_*, so that the suite leaves them out.
CONTAINER_CHECKS := tests/container/check_podman.py tests/container/check_systemd.py

test-container: export PYTEST_WORDS := $(value PYTEST_ARGS)
test-container: TIMEOUT ?= 600
test-container: vm-ready | needs-test needs-container
	$(PYTHON) $(PYTEST) --collect-only $(CONTAINER_CHECKS) >/dev/null || true
	programs=$$($(PYTHON) -m tests.container.programs) && $(VM_RUN) -- \
		"tests/container/with-programs $$programs python $(PYTEST) $(CONTAINER_CHECKS) $$PYTEST_WORDS"
