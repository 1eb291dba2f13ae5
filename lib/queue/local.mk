LIB_SOURCES += \
	lib/queue/fifo.h lib/queue/hold.c lib/queue/internal.h lib/queue/join.c lib/queue/queue.c \
	lib/queue/transfer.c lib/queue/wait.c
pkginclude_HEADERS += include/creel/queue.h
dist_man3_MANS += \
	man/creel_queue.3 man/creel_queue_delayed.3 man/creel_queue_fifo.3 man/creel_queue_lifo.3 \
	man/creel_queue_priority.3
