UNIT_TESTS += tests/tasks/unit
tests_tasks_unit_SOURCES = \
	tests/tasks/chains.c tests/tasks/fixture.c tests/tasks/fixture.h tests/tasks/fork.c tests/tasks/future.c \
	tests/tasks/group.c tests/tasks/loop.c tests/tasks/pool.c tests/tasks/subtasks.c tests/tasks/workers.c
tests_tasks_unit_CPPFLAGS = $(TEST_CPPFLAGS)
tests_tasks_unit_LDADD = $(TEST_LDADD)
tests_tasks_unit_LDFLAGS = $(TEST_LDFLAGS)

MODEL_SOURCES += tests/tasks/history.c tests/tasks/invariants.c tests/tasks/invariants.h
EXPLORER_SOURCES += tests/tasks/group_scenarios.c tests/tasks/reservations.c tests/tasks/scenarios.c
SWEEP_SOURCES += tests/tasks/sweep.c
SWEEP_WRAPS += -Wl,--wrap=creel_spawn
SOAK_SOURCES += tests/tasks/soak.c
EXTRA_DIST += tests/tasks/bugs.txt
