UNIT_TESTS += tests/store/unit
tests_store_unit_SOURCES = \
	tests/store/heap.c tests/store/ring.c tests/store/table_map.c
tests_store_unit_CPPFLAGS = $(TEST_CPPFLAGS)
tests_store_unit_LDADD = $(TEST_LDADD)
tests_store_unit_LDFLAGS = $(TEST_LDFLAGS)

UNIT_TESTS += tests/store/table
PORTABLE_TESTS += tests/store/table
tests_store_table_SOURCES = $(SUPPORT_SOURCES) tests/store/table.c
tests_store_table_CPPFLAGS = $(TEST_CPPFLAGS)
tests_store_table_LDADD = lib/libcore.a
tests_store_table_LDFLAGS = $(AM_LDFLAGS) -no-install $(WRAP_ALLOCATOR)

EXTRA_DIST += tests/store/bugs.txt
