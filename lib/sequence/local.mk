LIB_SOURCES += \
	lib/sequence/deque.c lib/sequence/list.c lib/sequence/sequence.c lib/sequence/sequence.h
pkginclude_HEADERS += include/creel/deque.h include/creel/list.h
dist_man3_MANS += man/creel_deque.3 man/creel_list.3
