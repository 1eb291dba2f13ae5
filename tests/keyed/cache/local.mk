UNIT_TESTS += tests/keyed/cache/unit
tests_keyed_cache_unit_SOURCES = \
	tests/keyed/cache/basics.c tests/keyed/cache/cost.c tests/keyed/cache/expiry.c \
	tests/keyed/cache/fixture.c tests/keyed/cache/fixture.h tests/keyed/cache/ghosts.c \
	tests/keyed/cache/lazy.c tests/keyed/cache/load.c tests/keyed/cache/modify.c \
	tests/keyed/cache/flight.c tests/keyed/cache/refresh.c tests/keyed/cache/shards.c \
	tests/keyed/cache/readers.c tests/keyed/cache/readers.h \
	tests/keyed/cache/threads.c tests/keyed/cache/walk.c tests/keyed/invariants.c
tests_keyed_cache_unit_CPPFLAGS = $(TEST_CPPFLAGS)
tests_keyed_cache_unit_LDADD = $(TEST_LDADD)
tests_keyed_cache_unit_LDFLAGS = $(TEST_LDFLAGS)

EXPLORER_SOURCES += \
	tests/keyed/cache/lazy_scenarios.c tests/keyed/cache/scenarios.c \
	tests/keyed/cache/reader_scenarios.c tests/keyed/cache/shard_scenarios.c
MODEL_SOURCES += tests/keyed/cache/history.c
SWEEP_SOURCES += tests/keyed/cache/sweep.c
SOAK_SOURCES += tests/keyed/cache/soak.c
EXTRA_DIST += tests/keyed/cache/bugs.txt
