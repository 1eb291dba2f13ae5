# Queues, the list and the deque; and the types that threads coordinate with, with every kind of wait.
UNIT_TESTS += tests/containers tests/coordination

CONTAINER_TEST_SOURCES = \
	tests/queue/fixture.c tests/queue/fixture.h \
	tests/support/clock.c tests/support/clock.h
WRAP_CLOCK = -Wl,--wrap=creel_now,--wrap=clock_gettime

tests_containers_SOURCES = $(CONTAINER_TEST_SOURCES) \
	tests/support/holder.c tests/support/holder.h \
	tests/queue/any.c tests/queue/arguments.c tests/queue/batches.c tests/queue/capacity.c \
	tests/queue/close.c tests/queue/delayed.c tests/queue/join.c tests/queue/model.c \
	tests/queue/orders.c tests/queue/threads.c \
	tests/costs.c tests/deque.c tests/list.c tests/ownership.c tests/reentry.c tests/sequence_model.c
tests_containers_CPPFLAGS = $(TEST_CPPFLAGS)
tests_containers_LDADD = $(TEST_LDADD)
tests_containers_LDFLAGS = $(TEST_LDFLAGS) $(WRAP_CLOCK) \
	-Wl,--wrap=creel_alloc,--wrap=creel_alloc_zeroed,--wrap=creel_alloc_aligned,--wrap=creel_realloc

tests_coordination_SOURCES = $(CONTAINER_TEST_SOURCES) \
	tests/cond.c tests/event.c tests/limiter.c tests/lock.c tests/semaphore.c \
	tests/sync/event_loops.c tests/sync/lifetime.c tests/sync/readyfd.c tests/sync/waits.c \
	tests/watch/chain.c tests/watch/fixture.h tests/watch/listener.c tests/watch/subscription.c \
	tests/watch/value.c
tests_coordination_CPPFLAGS = $(TEST_CPPFLAGS) $(LIBUV_CFLAGS)
tests_coordination_LDADD = $(TEST_LDADD) $(LIBUV_LIBS)
tests_coordination_LDFLAGS = $(TEST_LDFLAGS) $(WRAP_CLOCK)
