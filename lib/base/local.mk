LIB_SOURCES += \
	lib/base/assert.h lib/base/bytes.h lib/base/cancel.h lib/base/clock.c lib/base/clock.h \
	lib/base/cgroup.c lib/base/cgroup.h lib/base/signals.h lib/base/compiler.h lib/base/descriptor.h \
	lib/base/hash.c lib/base/hash.h lib/base/host.c lib/base/host.h lib/base/link.h lib/base/memory.c lib/base/memory.h lib/base/random.c \
	lib/base/random.h lib/base/siphash.c lib/base/siphash.h lib/base/sized.h lib/base/stack.c lib/base/stack.h lib/base/thread.c \
	lib/base/thread.h
