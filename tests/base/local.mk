UNIT_TESTS += tests/base/unit
tests_base_unit_SOURCES = \
	tests/base/arithmetic.c tests/base/cgroup.c tests/base/hash.c tests/base/random.c tests/base/siphash.c
tests_base_unit_CPPFLAGS = $(TEST_CPPFLAGS)
tests_base_unit_LDADD = $(TEST_LDADD)
tests_base_unit_LDFLAGS = $(TEST_LDFLAGS) -Wl,--wrap=getrandom
