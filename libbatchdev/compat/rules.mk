# The interface of sys_batch. It is part of libbatchdev, but not of the Python extension.

COMPAT_CPPFLAGS := -Ilibbatchdev/compat/include
COMPAT_SOURCES := $(sort $(wildcard libbatchdev/compat/src/*.c))
COMPAT_OBJECTS := $(COMPAT_SOURCES:libbatchdev/compat/src/%.c=build/lib/compat/%.o)
LIB_SOURCES += $(COMPAT_SOURCES)

build/lib/compat/%.o: libbatchdev/compat/src/%.c | needs-build
	@mkdir -p $(@D)
	$(CC) $(LIB_CPPFLAGS) $(CPPFLAGS) $(LIB_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(LIB_STATIC) build/lib/$(LIB_SONAME): $(COMPAT_OBJECTS)
build/lib/$(LIB_SONAME): private LIB_OBJECTS += $(COMPAT_OBJECTS)

-include $(COMPAT_OBJECTS:.o=.d)
