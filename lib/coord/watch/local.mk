LIB_SOURCES += \
	lib/coord/watch/delivery.c lib/coord/watch/delivery.h lib/coord/watch/listener.c lib/coord/watch/listener.h \
	lib/coord/watch/state.c lib/coord/watch/state.h lib/coord/watch/subscription.c \
	lib/coord/watch/subscription.h lib/coord/watch/watch.c
pkginclude_HEADERS += include/creel/watch.h
dist_man3_MANS += man/creel_watch.3
