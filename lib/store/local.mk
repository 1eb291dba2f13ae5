LIB_SOURCES += lib/store/btree.c lib/store/btree.h
LIB_SOURCES += \
	lib/store/growth.h lib/store/heap.c lib/store/heap.h lib/store/map.c lib/store/map.h lib/store/marks.h \
	lib/store/ring.c lib/store/ring.h lib/store/sort.c lib/store/sort.h lib/store/table.c lib/store/table.h
