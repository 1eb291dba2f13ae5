LIB_SOURCES += \
	lib/queue/attempt.c lib/queue/attempt.h lib/queue/contents.c lib/queue/fifo.h lib/queue/hold.c \
	lib/queue/hold.h lib/queue/internal.h lib/queue/join.c lib/queue/queue.c lib/queue/readiness.c \
	lib/queue/readiness.h lib/queue/storage.h lib/queue/transfer.c lib/queue/wait.c lib/queue/wait.h \
	lib/queue/wake.c lib/queue/wake.h
pkginclude_HEADERS += include/creel/queue.h
dist_man3_MANS += \
	man/creel_queue.3 man/creel_queue_delayed.3 man/creel_queue_fifo.3 man/creel_queue_lifo.3 \
	man/creel_queue_priority.3 man/creel_tag.3
