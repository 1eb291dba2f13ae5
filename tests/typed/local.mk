UNIT_TESTS += tests/typed/unit
tests_typed_unit_SOURCES = tests/typed/future.c tests/typed/keyed.c tests/typed/queue.c tests/typed/sequences.c \
	tests/typed/padding.c tests/typed/tree.c tests/typed/watch.c tests/typed/items.h
tests_typed_unit_CPPFLAGS = $(TEST_CPPFLAGS)
tests_typed_unit_LDADD = $(TEST_LDADD)
tests_typed_unit_LDFLAGS = $(TEST_LDFLAGS)

SCRIPT_TESTS += tests/typed/compile.sh
EXTRA_DIST += tests/typed/compile.sh tests/typed/misuse.c
