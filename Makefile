# Each directory's rules.mk holds its own targets, and all output goes under build/.
#
# In a rules.mk:
#   target: ... ## text    lists the target in `make help`
#   target: | needs-GROUP  first installs tools/packages/GROUP.txt with apt, and
#                          tools/requirements/GROUP.txt with pip into $(VENV)
#   LINTS += target        makes the target part of `make lint`
#   TEST_DEPS += target    builds the target before any test runs
#   SLOW_CHECKS += target  makes the target part of `make test-all`
#   $(VM) run -- COMMAND   runs a command in a guest; depend on vm-ready

VENV := build/venv
PYTHON := $(VENV)/bin/python
VM := $(PYTHON) -m tests.vm
KDIR ?= /lib/modules/$(shell uname -r)/build

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all lib python module lint test-all help clean

# The library comes first, as other rules name its variables in their prerequisites.
LIB_RULES := $(wildcard libbatchdev/rules.mk)
-include $(LIB_RULES) $(filter-out $(LIB_RULES),$(sort $(wildcard */rules.mk)))

all: needs-build lib $(if $(wildcard $(KDIR)/Makefile),module) ## Build the library, and the module where kernel headers exist

module: | needs-build needs-module ## Build the module for this machine's kernel, or for KDIR=headers
	@python3 -m tests.vm build --headers '$(KDIR)'

lint: $(LINTS) ## Run every static check

# The longest start first, so that all end together. Fuzzing comes last, as it would only
# wait while suite-debug compiles their kernel.
LONGEST_CHECKS := suite-debug suite-arm64 suite-6.12 suite-6.1 suite-latest test-guards test-install
SLOW_CHECKS += suite-6.12 suite-6.1 suite-latest suite-debug suite-arm64
CHECKS ?= $(LONGEST_CHECKS) $(filter-out $(LONGEST_CHECKS) fuzz,$(SLOW_CHECKS)) fuzz

# What the checks share is built first, or two of them would build it at once.
test-all: ## Run the checks that are too slow for CI [CHECKS='fuzz suite-6.1 ...'] [PARALLEL=2]
	@$(MAKE) -s -j"$$(nproc)" test-deps vm-ready
	@MAKE='$(MAKE)' tools/run-checks $(CHECKS)

suite-%:
	@$(MAKE) --no-print-directory test-guest KERNEL=$* TIMEOUT=7200 \
		$(if $(filter 6.12,$*),PYTEST_ARGS=--every-backend)

needs-%:
	@tools/setup $*

help: ## List the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | sort | expand -t 18

clean: ## Remove build/; cached kernels stay
	rm -rf build
