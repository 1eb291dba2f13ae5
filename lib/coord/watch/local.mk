LIB_SOURCES += \
	lib/coord/watch/internal.h lib/coord/watch/listener.c lib/coord/watch/subscription.c \
	lib/coord/watch/watch.c
pkginclude_HEADERS += include/creel/watch.h
dist_man3_MANS += man/creel_watch.3
