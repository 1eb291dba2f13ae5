UNIT_TESTS += tests/store/unit
tests_store_unit_SOURCES = \
	tests/store/heap.c tests/store/ring.c tests/store/table.c
tests_store_unit_CPPFLAGS = $(TEST_CPPFLAGS)
tests_store_unit_LDADD = $(TEST_LDADD)
tests_store_unit_LDFLAGS = $(TEST_LDFLAGS)

EXTRA_DIST += tests/store/bugs.txt
