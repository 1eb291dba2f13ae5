UNIT_TESTS += tests/coord/unit
tests_coord_unit_SOURCES = \
	tests/coord/cond.c tests/coord/event.c tests/coord/limiter.c tests/coord/lock.c tests/coord/semaphore.c \
	tests/coord/stoppable.h
tests_coord_unit_CPPFLAGS = $(TEST_CPPFLAGS)
tests_coord_unit_LDADD = $(TEST_LDADD)
tests_coord_unit_LDFLAGS = $(TEST_LDFLAGS)

EXPLORER_SOURCES += tests/coord/lock_scenarios.c tests/coord/permit_scenarios.c
MODEL_SOURCES += tests/coord/event_history.c tests/coord/limiter_history.c tests/coord/semaphore_history.c
SWEEP_SOURCES += tests/coord/sweep.c
SOAK_SOURCES += tests/coord/soak.c
EXTRA_DIST += tests/coord/bugs.txt
