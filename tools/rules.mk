# Static checks and formatters. Files come from git, so that new ones are covered.

sources = $(wildcard $(shell git ls-files --cached --others --exclude-standard -- $(1)))

MODULE_DIRS = $(patsubst %/Kbuild,%,$(call sources,'*/Kbuild'))
ALL_C = $(call sources,'*.[ch]')
KERNEL_C = $(filter $(MODULE_DIRS:=/%),$(ALL_C))
USER_C = $(filter-out $(KERNEL_C),$(ALL_C))
TYPED_PYTHON = $(call sources,'python/*.py' 'bench/*.py' 'tools/*.py' 'tests/vm/*.py' ':!*/test_*')
SHELL_SCRIPTS = $(shell git grep --untracked -lE '^.!/(usr/)?bin/(env )?(ba)?sh$$' -- ':!*.md' ':!*.py')

# A rules.mk adds here what its C files need in order to be parsed.
TIDY_FLAGS += -std=gnu11 $(TEST_CPPFLAGS)

OWN_LINTS := lint-python lint-types lint-shell lint-c-format lint-checkpatch lint-sparse lint-tidy
OWN_LINTS += lint-layers
LINTS += $(OWN_LINTS)
.PHONY: format $(OWN_LINTS)
$(OWN_LINTS) format: | needs-lint

lint-python:
	$(VENV)/bin/ruff check --cache-dir build/ruff-cache .
	$(VENV)/bin/ruff format --cache-dir build/ruff-cache --check .

lint-types: python | needs-test
	@echo mypy --strict
	@$(VENV)/bin/mypy --strict --cache-dir build/mypy-cache $(TYPED_PYTHON)

lint-layers:
	$(PYTHON) tools/layers.py

lint-shell:
	shellcheck $(SHELL_SCRIPTS)

lint-c-format:
	@echo clang-format
	@clang-format --dry-run --Werror $(USER_C) </dev/null

# One source has to serve many kernel versions, and it does answer for unknown system calls.
lint-checkpatch:
	kernel=$$($(VM) source) && "$$kernel/scripts/checkpatch.pl" --no-tree --quiet --terse --no-summary \
		--show-types --ignore LINUX_VERSION_CODE,CONSTANT_COMPARISON,ENOSYS,BRACKET_SPACE \
		--file $(KERNEL_C)

lint-sparse:
	for directory in $(MODULE_DIRS); do $(VM) build --check $$directory || exit; done

lint-tidy: lib
	@echo clang-tidy
	@printf '%s\n' $(filter %.c,$(USER_C)) | xargs -P $$(nproc) -I{} \
		clang-tidy --quiet {} -- $(TIDY_FLAGS) -fno-caret-diagnostics

format: ## Format the Python and the user-space C
	$(VENV)/bin/ruff check --cache-dir build/ruff-cache --select I --fix .
	$(VENV)/bin/ruff format --cache-dir build/ruff-cache .
	clang-format -i $(USER_C)
