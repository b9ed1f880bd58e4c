# Each NAME.c here is a program, built as build/examples/NAME. The demo runs one of them.

.PHONY: examples demo

EXAMPLES := $(patsubst libbatchdev/%.c,build/%,$(wildcard libbatchdev/examples/*.c))
TEST_DEPS += examples

examples: $(EXAMPLES) ## Build the C examples into build/examples/

build/examples/%: libbatchdev/examples/%.c $(LIB_STATIC)
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -Ilibbatchdev/include -Idriver/uapi $(CPPFLAGS) -std=gnu11 -Wall -Wextra \
		$(CFLAGS) $(LDFLAGS) -pthread -o $@ $^

# Wherever there is a C compiler, there is this tree.
DEMO_TREE ?= /usr/include/linux

demo: needs-build examples python ## Run two real jobs here, then in a guest if the driver is not here [DEMO_TREE=dir]
	@$(PYTHON) tools/demo.py '$(DEMO_TREE)'
	@$(PYTHON) -c 'import batchdev, sys; sys.exit(batchdev.backend() == "emulator")' || { \
		echo 'Now the same with the driver, in a throw-away guest.' && \
		$(MAKE) --no-print-directory vm RUN="python tools/demo.py --driver '$(DEMO_TREE)'"; }
