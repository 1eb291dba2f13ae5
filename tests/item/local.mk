UNIT_TESTS += tests/item/unit
tests_item_unit_SOURCES = \
	tests/item/common.c tests/item/costs.c tests/item/ownership.c tests/item/reentry.c tests/item/sized.c
tests_item_unit_CPPFLAGS = $(TEST_CPPFLAGS)
tests_item_unit_LDADD = $(TEST_LDADD)
tests_item_unit_LDFLAGS = $(TEST_LDFLAGS)
