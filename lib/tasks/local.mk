LIB_SOURCES += \
	lib/sync/nest.c lib/sync/nest.h lib/sync/spawn.c lib/sync/spawn.h \
	lib/tasks/future.c lib/tasks/group.c lib/tasks/job.c lib/tasks/job.h lib/tasks/loop.c \
	lib/tasks/outcome.c lib/tasks/outcome.h lib/tasks/pool.c lib/tasks/workers.c
pkginclude_HEADERS += include/creel/future.h include/creel/group.h include/creel/pool.h
typedinclude_HEADERS += include/creel/typed/future.h
dist_man3_MANS += man/creel_future.3 man/creel_group.3 man/creel_pool.3 man/creel_pool_for.3
