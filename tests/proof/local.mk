# The schedule explorer has a copy of the library to itself, with a switch point before each atomic access.
PROOF_TESTS = tests/proof/explore
check_PROGRAMS += tests/proof/explore

EXPLORER_SOURCES += tests/proof/delay/resource.c tests/proof/delay/resource.h tests/proof/fast_mutex.c
EXPLORER_SOURCES += tests/proof/delay/overtakes.c tests/proof/delay/stalls.c tests/proof/delay/weights.c
EXTRA_DIST += tests/proof/bugs.txt
WRAP_LOCKING = -Wl,--wrap=creel_native_mutex_lock,--wrap=creel_native_mutex_try_lock,--wrap=creel_native_mutex_unlock

# Each model runs twice: raced in the explorer, and through long runs of calls in tests/proof/models.
HISTORY_SOURCES = $(MODEL_SOURCES) \
	tests/proof/explorer/choice.c tests/proof/explorer/choice.h tests/proof/explorer/driver.h \
	tests/proof/explorer/explorer.h tests/proof/explorer/history.c tests/proof/explorer/history.h \
	tests/proof/explorer/items.c tests/proof/explorer/items.h tests/proof/explorer/model.c \
	tests/proof/explorer/model.h

UNIT_TESTS += tests/proof/models
PORTABLE_TESTS += tests/proof/models
tests_proof_models_SOURCES = $(HISTORY_SOURCES) $(SUPPORT_SOURCES) tests/proof/models.c tests/support/clock.c
tests_proof_models_CPPFLAGS = $(TEST_CPPFLAGS)
tests_proof_models_LDADD = lib/libcore.a
tests_proof_models_LDFLAGS = $(AM_LDFLAGS) -no-install $(WRAP_ALLOCATOR) $(WRAP_CLOCK)

tests_proof_explore_SOURCES = $(LIB_SOURCES) $(EXPLORER_SOURCES) $(HISTORY_SOURCES) $(SUPPORT_SOURCES) \
	tests/proof/explorer/before_atomic.h tests/proof/explorer/fixtures.h tests/proof/explorer/heap.c \
	tests/proof/explorer/futex.c tests/proof/explorer/futex.h \
	tests/proof/explorer/heap.h tests/proof/explorer/main.c tests/proof/explorer/race.c \
	tests/proof/explorer/runner.c tests/proof/explorer/runner.h tests/proof/explorer/scheduler.c \
	tests/proof/explorer/scheduler.h tests/proof/explorer/seams.c tests/proof/explorer/seams.h
tests_proof_explore_CPPFLAGS = $(ASSERTING_CPPFLAGS) -iquote $(srcdir)/tests \
	-include $(srcdir)/tests/proof/explorer/before_atomic.h
tests_proof_explore_LDFLAGS = $(AM_LDFLAGS) -no-install $(WRAP_ALLOCATOR) \
	-Wl,--wrap=pthread_create,--wrap=pthread_join,--wrap=pthread_detach \
	-Wl,--wrap=creel_now,--wrap=creel_random_bytes \
	-Wl,--wrap=creel_parker_init,--wrap=creel_parker_destroy,--wrap=creel_parker_post,--wrap=creel_parker_wait \
	-Wl,--wrap=creel_native_mutex_init,--wrap=creel_native_mutex_destroy $(WRAP_LOCKING) \
	-Wl,--wrap=creel_futex_wait,--wrap=creel_futex_wake,--wrap=creel_nap,--wrap=creel_fast_mutex_wake \
	-Wl,--wrap=sched_getcpu

SCRIPT_TESTS += tests/proof/explore.sh
EXTRA_DIST += tests/proof/explore.sh tests/proof/seeds.txt

# SCHEDULES is for each scenario. JOBS = 0 means one for each CPU.
SCHEDULES = 5000
SEED = 0
JOBS = 0
check-explore: tests/proof/explore$(EXEEXT)
	$(AM_V_at)tests/proof/explore --schedules $(SCHEDULES) --seed $(SEED) --jobs $(JOBS)

# Only this build notices every read of freed memory. It is slower, so it runs a quarter as many.
check-explore-asan: VARIANT = asan
check-explore-asan:
	+$(AM_V_at)$(BUILD_SANITIZED) tests/proof/explore
	$(AM_V_at)$(MAKE) $(IN_VARIANT) check-explore SCHEDULES=$$(($(SCHEDULES) / 4 + 1))

EXTRA_DIST += tests/proof/planted/plant.awk tests/proof/planted/run.sh

# BUGS names some of the planted bugs.
BUGS =
check-planted: require-check
	$(AM_V_at)rm -rf variants/planted && mkdir -p variants/planted
	$(AM_V_at)$(MAKE) -s distdir distdir=variants/planted/source
	$(AM_V_at)CC='$(CC)' MAKE='$(MAKE)' UNIT_TESTS='$(UNIT_TESTS)' \
		sh $(srcdir)/tests/proof/planted/run.sh variants/planted $(BUGS)

.PHONY: check-explore check-explore-asan check-planted

UNIT_TESTS += tests/proof/sweep
tests_proof_sweep_SOURCES = $(SWEEP_SOURCES) tests/proof/sweep.c tests/proof/sweep.h tests/proof/sweep_faults.c
tests_proof_sweep_CPPFLAGS = $(TEST_CPPFLAGS)
tests_proof_sweep_LDADD = $(TEST_LDADD)
tests_proof_sweep_LDFLAGS = $(TEST_LDFLAGS) $(SWEEP_WRAPS) $(WRAP_LOCKING) -Wl,--wrap=creel_random_bytes

check_PROGRAMS += tests/proof/soak
SCRIPT_TESTS += tests/proof/soak.sh
EXTRA_DIST += tests/proof/soak.sh
tests_proof_soak_SOURCES = $(SOAK_SOURCES) tests/proof/soak.c tests/proof/soak.h
tests_proof_soak_CPPFLAGS = $(ASSERTING_CPPFLAGS) -iquote $(srcdir)/tests
tests_proof_soak_LDADD = lib/libcore.a
tests_proof_soak_LDFLAGS = $(AM_LDFLAGS) -no-install

SOAK_SECONDS = 600
soak: tests/proof/soak$(EXEEXT)
	tests/proof/soak --seconds $(SOAK_SECONDS)

.PHONY: soak

# Relacy runs a copy of the reader stripes, and the inline code of the other mechanisms, on its own atomics.
EXTRA_PROGRAMS += tests/proof/weak-memory
CLEANFILES += tests/proof/weak-memory$(EXEEXT)
tests_proof_weak_memory_SOURCES = lib/sync/readers.c tests/proof/relacy/cases.c tests/proof/relacy/model.cc \
	tests/proof/relacy/model.h tests/proof/relacy/shim/stdatomic.h
tests_proof_weak_memory_CPPFLAGS = $(LIB_CPPFLAGS) -iquote $(srcdir)/tests
tests_proof_weak_memory_CFLAGS = $(AM_CFLAGS) -isystem $(srcdir)/tests/proof/relacy/shim
# Relacy switches stacks with longjmp, which a fortified C library refuses.
tests_proof_weak_memory_CXXFLAGS = -std=c++17 -pthread $(WARNINGS) -U_FORTIFY_SOURCE
tests_proof_weak_memory_LDADD = lib/libcore.a
tests_proof_weak_memory_LDFLAGS = $(AM_LDFLAGS) -no-install \
	-Wl,--wrap=creel_mutex_lock_contended,--wrap=creel_nap,--wrap=creel_free

check-relacy: tests/proof/weak-memory$(EXEEXT)
	$(AM_V_at)tests/proof/weak-memory

.PHONY: check-relacy
