# The library that `batchdev run` preloads. The command finds it by its place beside bin/.

PRELOAD_SOURCES := $(wildcard libbatchdev/preload/*.c)

lib: build/lib/batchdev/preload.so

# Not fortified, so that a program on musl can load it too.
build/lib/batchdev/preload.so: $(PRELOAD_SOURCES) $(wildcard libbatchdev/preload/*.h) \
		libbatchdev/preload/versions.map \
		$(addprefix libbatchdev/src/,prefetch/ring.h prefetch/launch.h base/syscall.h) | needs-build
	@mkdir -p $(@D)
	$(CC) $(LIB_CPPFLAGS) $(CPPFLAGS) $(LIB_CFLAGS) $(CFLAGS) -U_FORTIFY_SOURCE $(LDFLAGS) -shared \
		-Wl,-z,defs,-z,now,--version-script=libbatchdev/preload/versions.map \
		-o $@ $(PRELOAD_SOURCES) -ldl
