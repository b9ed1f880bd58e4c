# The batchdev command. It uses the library's private parts, so it is linked statically.

CLI_SOURCES := $(wildcard libbatchdev/cli/*.c)
CLI_OBJECTS := $(CLI_SOURCES:libbatchdev/%.c=build/%.o) \
	$(PREFETCH_SOURCES:libbatchdev/src/%.c=build/lib/objects/%.o)

lib: build/bin/batchdev

build/cli/%.o: libbatchdev/cli/%.c VERSION | needs-build
	@mkdir -p $(@D)
	$(CC) $(LIB_CPPFLAGS) $(CPPFLAGS) $(LIB_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

build/bin/batchdev: $(CLI_OBJECTS) $(LIB_STATIC)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^

-include $(wildcard build/cli/*.d build/lib/objects/prefetch/*.d)
