LIB_SOURCES += \
	lib/keyed/flight.c lib/keyed/flight.h lib/keyed/lazy.c lib/keyed/shards.c lib/keyed/shards.h \
	lib/keyed/unlocked.h \
	lib/keyed/counter/add.c lib/keyed/counter/counter.c lib/keyed/counter/internal.h \
	lib/keyed/counter/ranking.c lib/keyed/counter/ranking.h lib/keyed/counter/stripe.c \
	lib/keyed/counter/stripe.h lib/keyed/counter/table.h \
	lib/keyed/dict/batch.c lib/keyed/dict/dict.c lib/keyed/dict/get.c \
	lib/keyed/dict/internal.h lib/keyed/dict/whole.c
pkginclude_HEADERS += include/creel/counter.h include/creel/dict.h
dist_man3_MANS += man/creel_counter.3 man/creel_dict.3
