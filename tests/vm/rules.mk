# What an arm64 guest has for build/. The usual rules make it, in a tree of links to the sources.

.PHONY: guest-tests guest-bench arm64-guest-tests arm64-guest-bench

ARM64 := build/arm64
ARM64_VENV := $(ARM64)/build/venv
ARM64_SITE := $(ARM64_VENV)/lib/python3.11/site-packages
ARM64_SOURCES := $(addprefix $(ARM64)/,Makefile VERSION bench docs driver libbatchdev python tests)

$(ARM64_SOURCES):
	@mkdir -p $(@D) && ln -s ../../$(@F) $@

$(ARM64_VENV)/installed: tools/requirements/python.txt tools/requirements/test.txt | python
	rm -rf $(@D)
	/usr/bin/python3 -m venv --without-pip $(@D)
	$(PYTHON) -m pip -q install --disable-pip-version-check --only-binary=:all: --target $(ARM64_SITE) \
		--platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 $(^:%=-r %)
	cp $(VENV)/bin/batchdev $(@D)/bin/
	cp $(call python_path,purelib)/batchdev.pth $(ARM64_SITE)/
	touch $@

# arm64-TARGET makes TARGET there. The root has the libraries, so the host's packages count as made.
arm64-guest-tests arm64-guest-bench: arm64-%: $(ARM64_SOURCES) $(ARM64_VENV)/installed | needs-arm64 needs-vm
	@root=$$($(VM) root --kernel arm64) && \
		$(MAKE) -s -C $(ARM64) -o needs-build -o needs-bench -o needs-fuse $* \
		CC="aarch64-linux-gnu-gcc --sysroot=$$root" AR=aarch64-linux-gnu-ar \
		PYTHON='$(abspath $(PYTHON))' PY_TRY_LOADING=true

.SECONDEXPANSION:
guest-tests: lib examples $$(PY_EXTENSION) $$(filter build/tests/%,$$(TEST_DEPS))
guest-bench: examples $$(PY_EXTENSION) $$(BENCH_RUNNER)

vm-ready: $(if $(filter arm64,$(KERNEL)),arm64-guest-tests)
