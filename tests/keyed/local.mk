UNIT_TESTS += tests/keyed/unit
tests_keyed_unit_SOURCES = \
	tests/keyed/counter/basics.c tests/keyed/counter/fixture.h tests/keyed/counter/model.c \
	tests/keyed/counter/threads.c tests/keyed/dict/basics.c tests/keyed/dict/model.c \
	tests/keyed/dict/threads.c
tests_keyed_unit_CPPFLAGS = $(TEST_CPPFLAGS)
tests_keyed_unit_LDADD = $(TEST_LDADD)
tests_keyed_unit_LDFLAGS = $(TEST_LDFLAGS)

EXPLORER_SOURCES += \
	tests/keyed/counter/history.c tests/keyed/counter/scenarios.c tests/keyed/dict/history.c
SWEEP_SOURCES += tests/keyed/sweep.c
SOAK_SOURCES += tests/keyed/soak.c
EXTRA_DIST += tests/keyed/bugs.txt
