LIB_SOURCES += \
	lib/item/box.c lib/item/discards.c lib/item/discards.h lib/item/dispose.c lib/item/dispose.h \
	lib/item/item.c lib/item/item.h lib/item/mirror.c lib/item/mirror.h \
	lib/item/print.c lib/item/print.h lib/item/snapshot.c \
	lib/item/snapshot.h lib/item/status.c lib/item/types.c
pkginclude_HEADERS += include/creel/common.h
dist_man3_MANS += man/creel_common.3
