LIB_SOURCES += \
	lib/keyed/dict.c lib/keyed/flight.c lib/keyed/flight.h lib/keyed/lazy.c \
	lib/keyed/counter/counter.c lib/keyed/counter/internal.h lib/keyed/counter/main.c \
	lib/keyed/counter/stripe.c
pkginclude_HEADERS += include/creel/counter.h include/creel/dict.h
dist_man3_MANS += man/creel_counter.3 man/creel_dict.3
