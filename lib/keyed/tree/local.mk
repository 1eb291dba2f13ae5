LIB_SOURCES += \
	lib/keyed/tree/change.c lib/keyed/tree/internal.h lib/keyed/tree/lock.c lib/keyed/tree/range.c \
	lib/keyed/tree/search.c lib/keyed/tree/tree.c
pkginclude_HEADERS += include/creel/tree.h
dist_man3_MANS += man/creel_tree.3
