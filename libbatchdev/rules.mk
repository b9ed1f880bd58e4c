# The C library, shared and static.

.PHONY: lib

LIB_VERSION := $(file < VERSION)
# Only the command uses the prefetcher.
PREFETCH_SOURCES := $(wildcard libbatchdev/src/prefetch/*.c)
LIB_SOURCES := $(filter-out $(PREFETCH_SOURCES),$(sort $(wildcard libbatchdev/src/*/*.c)))
LIB_OBJECTS := $(LIB_SOURCES:libbatchdev/src/%.c=build/lib/objects/%.o)
LIB_STATIC := build/lib/libbatchdev.a
LIB_SHARED := build/lib/libbatchdev.so
LIB_SONAME := libbatchdev.so.1
LIB_CPPFLAGS := -D_GNU_SOURCE= -DBATCHDEV_VERSION='"$(LIB_VERSION)"' \
	-Ilibbatchdev/include -Ilibbatchdev/src -Idriver/uapi -Idriver
LIB_CFLAGS := -std=gnu11 -Wall -Wextra -fPIC -fvisibility=hidden -fno-semantic-interposition -pthread
CFLAGS ?= -O2 -g

lib: $(LIB_STATIC) $(LIB_SHARED) ## Build the C library and the batchdev command

build/lib/objects/%.o: libbatchdev/src/%.c VERSION | needs-build
	@mkdir -p $(@D)
	$(CC) $(LIB_CPPFLAGS) $(CPPFLAGS) $(LIB_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(LIB_STATIC): $(LIB_OBJECTS)
	@rm -f $@
	$(AR) rcs $@ $^

# Never unloaded: a worker's signal handler stays installed.
build/lib/$(LIB_SONAME): $(LIB_OBJECTS) libbatchdev/libbatchdev.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -pthread -Wl,-soname,$(LIB_SONAME),-z,defs,-z,nodelete \
		-Wl,--version-script=libbatchdev/libbatchdev.map -o $@ $(LIB_OBJECTS)

$(LIB_SHARED): build/lib/$(LIB_SONAME)
	ln -sf $(LIB_SONAME) $@

-include $(LIB_OBJECTS:.o=.d) $(wildcard libbatchdev/*/rules.mk)
