LIB_SOURCES += \
	lib/keyed/cache/cache.c lib/keyed/cache/disown.c lib/keyed/cache/change.c \
	lib/keyed/cache/change.h lib/keyed/cache/entry.h lib/keyed/cache/ghosts.c lib/keyed/cache/ghosts.h \
	lib/keyed/cache/load.c lib/keyed/cache/load.h lib/keyed/cache/lookup.c lib/keyed/cache/modify.c \
	lib/keyed/cache/order.c lib/keyed/cache/order.h lib/keyed/cache/refresh.c \
	lib/keyed/cache/shard.c lib/keyed/cache/shard.h lib/keyed/cache/store.c lib/keyed/cache/store.h \
	lib/keyed/cache/table.c lib/keyed/cache/table.h lib/keyed/cache/timers.c lib/keyed/cache/timers.h \
	lib/keyed/cache/put.c lib/keyed/cache/snapshot.c lib/keyed/cache/split.c lib/keyed/cache/split.h \
	lib/keyed/cache/walk.c
pkginclude_HEADERS += include/creel/cache.h include/creel/lazy.h
dist_man3_MANS += man/creel_cache.3 man/creel_cache_expiry.3 man/creel_cache_loading.3 man/creel_lazy.3
