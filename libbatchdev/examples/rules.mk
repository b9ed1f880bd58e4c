# Each NAME.c here is a program, built as build/examples/NAME.

.PHONY: examples

EXAMPLES := $(patsubst libbatchdev/%.c,build/%,$(wildcard libbatchdev/examples/*.c))
TEST_DEPS += examples

examples: $(EXAMPLES) ## Build the C examples into build/examples/

build/examples/%: libbatchdev/examples/%.c $(LIB_STATIC)
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -Ilibbatchdev/include -Idriver/uapi $(CPPFLAGS) -std=gnu11 -Wall -Wextra \
		$(CFLAGS) $(LDFLAGS) -pthread -o $@ $^
