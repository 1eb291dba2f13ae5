UNIT_TESTS += tests/keyed/tree/unit
tests_keyed_tree_unit_SOURCES = \
	tests/keyed/tree/basics.c tests/keyed/tree/costs.c tests/keyed/tree/fixture.h \
	tests/keyed/tree/invariants.c tests/keyed/tree/invariants.h tests/keyed/tree/ranges.c \
	tests/keyed/tree/threads.c
tests_keyed_tree_unit_CPPFLAGS = $(TEST_CPPFLAGS)
tests_keyed_tree_unit_LDADD = $(TEST_LDADD)
tests_keyed_tree_unit_LDFLAGS = $(TEST_LDFLAGS)

MODEL_SOURCES += tests/keyed/tree/history.c tests/keyed/tree/invariants.c tests/keyed/tree/invariants.h
EXPLORER_SOURCES += tests/keyed/tree/scenarios.c
SWEEP_SOURCES += tests/keyed/tree/sweep.c tests/keyed/tree/invariants.c
SOAK_SOURCES += tests/keyed/tree/soak.c
EXTRA_DIST += tests/keyed/tree/bugs.txt
