LIB_SOURCES += lib/keyed/cache/old_shards.c lib/keyed/cache/old_shards.h lib/keyed/cache/old_table.c \
	lib/keyed/cache/old_table.h
LIB_SOURCES += \
	lib/keyed/cache/adaptive.c lib/keyed/cache/adaptive.h lib/keyed/cache/cache.c lib/keyed/cache/change.c \
	lib/keyed/cache/entry.h lib/keyed/cache/ghosts.c lib/keyed/cache/ghosts.h lib/keyed/cache/internal.h \
	lib/keyed/cache/load.c lib/keyed/cache/lookup.c
pkginclude_HEADERS += include/creel/cache.h include/creel/lazy.h
dist_man3_MANS += man/creel_cache.3 man/creel_lazy.3
