UNIT_TESTS += tests/sequence/unit
tests_sequence_unit_SOURCES = tests/sequence/deque.c tests/sequence/list.c
tests_sequence_unit_CPPFLAGS = $(TEST_CPPFLAGS)
tests_sequence_unit_LDADD = $(TEST_LDADD)
tests_sequence_unit_LDFLAGS = $(TEST_LDFLAGS)

MODEL_SOURCES += tests/sequence/deque_history.c tests/sequence/list_history.c
SWEEP_SOURCES += tests/sequence/sweep.c
SOAK_SOURCES += tests/sequence/soak.c
EXTRA_DIST += tests/sequence/bugs.txt
