UNIT_TESTS += tests/queue/unit
tests_queue_unit_SOURCES = \
	tests/queue/any.c tests/queue/arguments.c tests/queue/batches.c tests/queue/capacity.c \
	tests/queue/close.c tests/queue/delayed.c tests/queue/join.c tests/queue/discarding.c tests/queue/orders.c \
	tests/queue/snapshot.c tests/queue/tags.c tests/queue/threads.c tests/queue/weights.c
tests_queue_unit_CPPFLAGS = $(TEST_CPPFLAGS)
tests_queue_unit_LDADD = $(TEST_LDADD)
tests_queue_unit_LDFLAGS = $(TEST_LDFLAGS)

HARNESS_SOURCES += tests/queue/fixture.c tests/queue/fixture.h
MODEL_SOURCES += tests/queue/history.c
EXPLORER_SOURCES += tests/queue/scenarios.c tests/queue/stall_scenarios.c
EXTRA_DIST += tests/queue/bugs.txt
