LIB_SOURCES += \
	lib/coord/cond.c lib/coord/event.c lib/coord/event_internal.h \
	lib/coord/limiter.c lib/coord/lock.c lib/coord/lock_internal.h \
	lib/coord/rate.h lib/coord/semaphore.c
pkginclude_HEADERS += include/creel/event.h include/creel/limiter.h include/creel/lock.h include/creel/semaphore.h
dist_man3_MANS += \
	man/creel_cond.3 man/creel_event.3 man/creel_limiter.3 man/creel_lock.3 man/creel_semaphore.3
