UNIT_TESTS += tests/keyed/unit
tests_keyed_unit_SOURCES = \
	tests/keyed/counter/basics.c tests/keyed/counter/fixture.h tests/keyed/counter/stripes.h \
	tests/keyed/counter/threads.c tests/keyed/dict/basics.c tests/keyed/dict/chosen_keys.c \
	tests/keyed/dict/readers.c tests/keyed/dict/readers.h \
	tests/keyed/dict/threads.c tests/keyed/dict/walk.c tests/keyed/costs.c tests/keyed/invariants.c \
	tests/keyed/invariants.h tests/keyed/walk_order.c
tests_keyed_unit_CPPFLAGS = $(TEST_CPPFLAGS)
tests_keyed_unit_LDADD = $(TEST_LDADD)
tests_keyed_unit_LDFLAGS = $(TEST_LDFLAGS) -Wl,--wrap=creel_sort,--wrap=creel_snapshot_touch_pages

MODEL_SOURCES += tests/keyed/counter/history.c tests/keyed/dict/history.c tests/keyed/invariants.c \
	tests/keyed/invariants.h
EXPLORER_SOURCES += tests/keyed/counter/scenarios.c tests/keyed/dict/reader_scenarios.c \
	tests/keyed/dict/scenarios.c
SWEEP_SOURCES += tests/keyed/sweep.c
SOAK_SOURCES += tests/keyed/soak.c
EXTRA_DIST += tests/keyed/bugs.txt
