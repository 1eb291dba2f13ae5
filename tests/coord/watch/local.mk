UNIT_TESTS += tests/coord/watch/unit
tests_coord_watch_unit_SOURCES = \
	tests/coord/watch/backlog.c tests/coord/watch/chain.c tests/coord/watch/fixture.h \
	tests/coord/watch/listener.c tests/coord/watch/subscription.c tests/coord/watch/value.c
tests_coord_watch_unit_CPPFLAGS = $(TEST_CPPFLAGS)
tests_coord_watch_unit_LDADD = $(TEST_LDADD)
tests_coord_watch_unit_LDFLAGS = $(TEST_LDFLAGS)

EXPLORER_SOURCES += tests/coord/watch/backlog_scenarios.c tests/coord/watch/scenarios.c
MODEL_SOURCES += tests/coord/watch/history.c
EXTRA_DIST += tests/coord/watch/bugs.txt
