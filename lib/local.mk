include_HEADERS = include/creel.h
pkginclude_HEADERS = \
	include/creel/cache.h include/creel/common.h include/creel/counter.h include/creel/deque.h \
	include/creel/dict.h include/creel/event.h include/creel/lazy.h include/creel/limiter.h \
	include/creel/list.h include/creel/lock.h include/creel/queue.h include/creel/semaphore.h \
	include/creel/typed.h include/creel/watch.h
typedincludedir = $(pkgincludedir)/typed
typedinclude_HEADERS = \
	include/creel/typed/keyed.h include/creel/typed/parts.h include/creel/typed/queue.h \
	include/creel/typed/sequences.h include/creel/typed/watch.h

LIB_SOURCES = \
	lib/box.c lib/cond.c lib/deque.c lib/dict.c lib/event.c lib/lazy.c lib/limiter.c lib/list.c lib/lock.c \
	lib/lock_internal.h lib/print.c lib/print.h lib/semaphore.c lib/sequence.c lib/sequence.h lib/shards.c \
	lib/shards.h lib/snapshot.c lib/snapshot.h lib/status.c lib/types.c \
	lib/queue/fifo.h lib/queue/hold.c lib/queue/join.c lib/queue/queue.c lib/queue/internal.h \
	lib/queue/transfer.c lib/queue/wait.c \
	lib/counter/counter.c lib/counter/internal.h lib/counter/main.c lib/counter/stripe.c \
	lib/cache/adaptive.c lib/cache/adaptive.h lib/cache/cache.c lib/cache/internal.h lib/cache/change.c \
	lib/cache/entry.h lib/cache/ghosts.c lib/cache/ghosts.h lib/cache/load.c lib/cache/lookup.c \
	lib/watch/listener.c lib/watch/subscription.c lib/watch/watch.c lib/watch/internal.h \
	lib/sync/atomic.h lib/sync/detector.c lib/sync/detector.h lib/sync/flight.c lib/sync/flight.h \
	lib/sync/mutex.c lib/sync/mutex.h lib/sync/parker.c lib/sync/parker.h lib/sync/readyfd.c \
	lib/sync/readyfd.h lib/sync/spin.c lib/sync/spin.h lib/sync/waitq.c lib/sync/waitq.h \
	lib/store/growth.h lib/store/heap.c lib/store/heap.h lib/store/ring.c lib/store/ring.h lib/store/sort.c \
	lib/store/sort.h lib/store/table.c lib/store/table.h \
	lib/base/bytes.h lib/base/cancel.h lib/base/clock.c lib/base/clock.h lib/base/compiler.h lib/base/host.c \
	lib/base/host.h lib/base/item.c lib/base/item.h lib/base/link.h lib/base/memory.c lib/base/memory.h \
	lib/base/random.c lib/base/random.h lib/base/siphash.c lib/base/siphash.h lib/base/sized.h \
	lib/base/thread.c lib/base/thread.h
LIB_CPPFLAGS = $(AM_CPPFLAGS) -iquote $(srcdir)/lib

# The objects, which the tests link too. Calls into libc skip the PLT: two of them are most of a put.
noinst_LTLIBRARIES += lib/libcore.la
lib_libcore_la_SOURCES = $(LIB_SOURCES)
lib_libcore_la_CPPFLAGS = $(LIB_CPPFLAGS)
lib_libcore_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fno-semantic-interposition -fno-plt

lib_LTLIBRARIES = lib/libcreel.la
lib_libcreel_la_SOURCES =
lib_libcreel_la_LIBADD = lib/libcore.la
lib_libcreel_la_LDFLAGS = $(AM_LDFLAGS) -no-undefined -version-info 1:0:0 \
	-Wl,--version-script=$(srcdir)/lib/creel.map -Wl,-Bsymbolic-functions
EXTRA_lib_libcreel_la_DEPENDENCIES = lib/creel.map
EXTRA_DIST += lib/creel.map
