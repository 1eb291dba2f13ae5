# tests/amqp/unit needs no broker. The others run under `make check-amqp`, which starts one.
if HAVE_AMQP
UNIT_TESTS += tests/amqp/unit
SCRIPT_TESTS += tests/amqp/unload.sh
endif
BROKER_TESTS = tests/amqp/calls$(EXEEXT) tests/amqp/outages$(EXEEXT)
EXTRA_PROGRAMS += tests/amqp/calls tests/amqp/outages
CLEANFILES += $(BROKER_TESTS)
EXTRA_DIST += tests/amqp/programs.sh tests/amqp/run.sh
EXTRA_DIST += tests/amqp/bugs.txt tests/amqp/unload.c tests/amqp/unload.sh

AMQP_FIXTURE = tests/amqp/fixture.c tests/amqp/fixture.h tests/mailbox/messages.h
AMQP_TEST_CPPFLAGS = $(TEST_CPPFLAGS) $(AMQP_CFLAGS)
AMQP_TEST_LDADD = lib/amqp/libcore.la $(TEST_LDADD) $(AMQP_LIBS)

tests_amqp_unit_SOURCES = $(AMQP_FIXTURE) tests/amqp/getting.c tests/amqp/mock.c tests/amqp/mock.h \
	tests/amqp/opening.c tests/amqp/registry.c
tests_amqp_unit_CPPFLAGS = $(AMQP_TEST_CPPFLAGS)
tests_amqp_unit_LDADD = $(AMQP_TEST_LDADD)
tests_amqp_unit_LDFLAGS = $(TEST_LDFLAGS)

tests_amqp_calls_SOURCES = $(AMQP_FIXTURE) tests/amqp/calls.c tests/amqp/deliveries.c tests/amqp/sweep.c \
	tests/mailbox/contract.c
tests_amqp_calls_CPPFLAGS = $(AMQP_TEST_CPPFLAGS)
tests_amqp_calls_LDADD = $(AMQP_TEST_LDADD)
tests_amqp_calls_LDFLAGS = $(TEST_LDFLAGS) -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc \
	-Wl,--wrap=pipe2,--wrap=socket,--wrap=pthread_create,--wrap=amqp_new_connection,--wrap=amqp_tune_connection

tests_amqp_outages_SOURCES = $(AMQP_FIXTURE) tests/amqp/outages.c
tests_amqp_outages_CPPFLAGS = $(AMQP_TEST_CPPFLAGS)
tests_amqp_outages_LDADD = $(AMQP_TEST_LDADD)
tests_amqp_outages_LDFLAGS = $(TEST_LDFLAGS)

# The tests also run under each sanitizer, on the same broker.
AMQP_VARIANTS = amqp-asan amqp-tsan
$(AMQP_VARIANTS): VARIANT = $(@:amqp-%=%)
$(AMQP_VARIANTS): require-amqp
	+$(AM_V_at)$(BUILD_SANITIZED) $(BROKER_TESTS)

require-amqp: require-check
if !HAVE_AMQP
	@echo "This build has no libcreel-amqp. Install librabbitmq-dev and libssl-dev, and run configure again." >&2
	@exit 1
endif

check-amqp: require-amqp all $(BROKER_TESTS) bench/amqp/compare$(EXEEXT) $(AMQP_VARIANTS)
	$(AM_V_at)sh $(srcdir)/build-aux/install-broker.sh
	$(AM_V_at)$(AM_TESTS_ENVIRONMENT) sh $(srcdir)/build-aux/broker.sh run 1 \
		sh $(srcdir)/tests/amqp/run.sh . variants/asan variants/tsan

check-amqp-cluster: require-amqp tests/amqp/outages$(EXEEXT)
	$(AM_V_at)sh $(srcdir)/build-aux/install-broker.sh
	$(AM_V_at)CK_RUN_CASE=no_confirmed_message_is_lost_to_kill_9 CK_TIMEOUT_MULTIPLIER=4 \
		sh $(srcdir)/build-aux/broker.sh run 3 tests/amqp/outages

.PHONY: require-amqp check-amqp check-amqp-cluster $(AMQP_VARIANTS)
