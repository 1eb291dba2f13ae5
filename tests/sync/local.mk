UNIT_TESTS += tests/sync/unit
tests_sync_unit_SOURCES = \
	tests/sync/event_loops.c tests/sync/lifetime.c tests/sync/mirrors.c \
	tests/sync/mutex.c tests/sync/readers.c tests/sync/readyfd.c \
	tests/sync/stop.c tests/sync/turns.c tests/sync/wait_kinds.c tests/sync/wait_kinds.h tests/sync/waits.c
tests_sync_unit_CPPFLAGS = $(TEST_CPPFLAGS) $(LIBUV_CFLAGS)
tests_sync_unit_LDADD = $(TEST_LDADD) $(LIBUV_LIBS)
tests_sync_unit_LDFLAGS = $(TEST_LDFLAGS) -Wl,--wrap=creel_spin_pause,--wrap=creel_step_aside

EXPLORER_SOURCES += \
	tests/sync/descriptor_scenarios.c tests/sync/lifetime_scenarios.c tests/sync/quitting_scenarios.c \
	tests/sync/mirror_scenarios.c tests/sync/reader_scenarios.c tests/sync/stop_scenarios.c
EXTRA_DIST += tests/sync/bugs.txt
