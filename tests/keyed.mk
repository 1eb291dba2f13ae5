# The keyed containers and what they are built from; the allocation sweep; the soak.
if HAVE_CHECK
check_LTLIBRARIES += tests/libkeyed.la
endif
tests_libkeyed_la_SOURCES = tests/support/keyed.c tests/support/keyed.h
tests_libkeyed_la_CPPFLAGS = $(TEST_CPPFLAGS)

UNIT_TESTS += tests/keyed
tests_keyed_SOURCES = tests/common.c tests/sized.c tests/lazy.c \
	tests/dict/basics.c tests/dict/model.c tests/dict/threads.c \
	tests/counter/basics.c tests/counter/fixture.h tests/counter/model.c tests/counter/threads.c \
	tests/cache/basics.c tests/cache/cost.c tests/cache/expiry.c tests/cache/fixture.c tests/cache/fixture.h \
	tests/cache/load.c tests/cache/model.c tests/cache/threads.c
tests_keyed_CPPFLAGS = $(TEST_CPPFLAGS)
tests_keyed_LDADD = tests/libkeyed.la $(TEST_LDADD)
tests_keyed_LDFLAGS = $(TEST_LDFLAGS)

UNIT_TESTS += tests/proof/sweep
tests_proof_sweep_SOURCES = tests/proof/sweep.c tests/proof/sweep.h tests/proof/sweep_coordination.c \
	tests/proof/sweep_faults.c tests/proof/sweep_keyed.c tests/proof/sweep_loaders.c \
	tests/proof/sweep_sequences.c
tests_proof_sweep_CPPFLAGS = $(TEST_CPPFLAGS)
tests_proof_sweep_LDADD = tests/libkeyed.la $(TEST_LDADD)
tests_proof_sweep_LDFLAGS = $(TEST_LDFLAGS) \
	-Wl,--wrap=creel_alloc,--wrap=creel_alloc_zeroed,--wrap=creel_alloc_aligned \
	-Wl,--wrap=creel_realloc,--wrap=creel_free,--wrap=creel_random_bytes \
	-Wl,--wrap=pthread_mutex_lock,--wrap=pthread_mutex_trylock,--wrap=pthread_mutex_unlock

check_PROGRAMS += tests/proof/soak
SCRIPT_TESTS += tests/proof/soak.sh
EXTRA_DIST += tests/proof/soak.sh
tests_proof_soak_SOURCES = tests/proof/soak.c tests/proof/soak.h tests/proof/soak_coordination.c \
	tests/proof/soak_keyed.c tests/proof/soak_sequences.c
tests_proof_soak_LDADD = lib/libcore.la
tests_proof_soak_LDFLAGS = $(AM_LDFLAGS) -no-install

SOAK_SECONDS = 600
soak: tests/proof/soak$(EXEEXT)
	tests/proof/soak --seconds $(SOAK_SECONDS)

.PHONY: soak
