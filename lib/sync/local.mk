LIB_SOURCES += \
	lib/sync/aside.c lib/sync/aside.h lib/sync/atomic.h lib/sync/contest.c lib/sync/contest.h \
	lib/sync/detector.c lib/sync/detector.h lib/sync/held.c lib/sync/held.h \
	lib/sync/readers.c lib/sync/readers.h lib/sync/version.h \
	lib/sync/identity.c lib/sync/identity.h \
	lib/sync/fast_mutex.c lib/sync/fast_mutex.h lib/sync/futex.c lib/sync/futex.h lib/sync/mutex.c \
	lib/sync/mutex.h lib/sync/native_mutex.c lib/sync/parker.c lib/sync/parker.h lib/sync/readyfd.c \
	lib/sync/readyfd.h lib/sync/spin.c lib/sync/spin.h lib/sync/waitgraph.c lib/sync/waitgraph.h \
	lib/sync/timing.h lib/sync/waitq.c lib/sync/waitq.h
