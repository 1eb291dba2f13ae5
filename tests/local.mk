# Tests link the library's objects, not the shared library, so that the harness can wrap its seams.
TEST_CPPFLAGS = $(AM_CPPFLAGS) -DCREEL_ASSERTIONS -I$(srcdir)/lib -I$(srcdir)/tests $(CHECK_CFLAGS)

# Each family has a program of unit tests, and adds its own files to these.
HARNESS_SOURCES =
MODEL_SOURCES =
EXPLORER_SOURCES =
SWEEP_SOURCES =
SWEEP_WRAPS =
SOAK_SOURCES =
# Programs that do not use Check, and so can run on the platforms that lack it.
PORTABLE_TESTS =
include tests/base/local.mk
include tests/store/local.mk
include tests/sync/local.mk
include tests/item/local.mk
include tests/coord/local.mk
include tests/coord/watch/local.mk
include tests/sequence/local.mk
include tests/queue/local.mk
include tests/keyed/local.mk
include tests/keyed/cache/local.mk
include tests/keyed/tree/local.mk
include tests/tasks/local.mk
include tests/mailbox/local.mk
include tests/amqp/local.mk
include tests/tool/local.mk
include tests/typed/local.mk
include tests/proof/local.mk
include tests/examples/local.mk
include tests/manual/local.mk
include tests/package/local.mk

if HAVE_TEST_RUNNER
check_LTLIBRARIES += tests/libharness.la
CHECK_BASED = $(UNIT_TESTS) tests/detectors/canary
check_PROGRAMS += $(CHECK_BASED)
endif
# The explorer shares these with the harness.
SUPPORT_SOURCES = tests/support/allocator.c tests/support/allocator.h tests/support/require.c \
	tests/support/require.h tests/support/wrap.h
WRAP_CLOCK = -Wl,--wrap=creel_now,--wrap=clock_gettime,--undefined=test_clock_stop_at
WRAP_ALLOCATOR = -Wl,--wrap=creel_alloc,--wrap=creel_alloc_zeroed,--wrap=creel_alloc_aligned \
	-Wl,--wrap=creel_realloc,--wrap=creel_free,--undefined=test_allocations
tests_libharness_la_SOURCES = $(HARNESS_SOURCES) $(SUPPORT_SOURCES) tests/support/clock.c tests/support/clock.h \
	tests/support/harness.c tests/support/harness.h tests/support/holder.c tests/support/holder.h \
	tests/support/items.c tests/support/items.h tests/support/keyed.c tests/support/keyed.h \
	tests/support/runner.c tests/support/stores.c tests/support/stores.h
tests_libharness_la_CPPFLAGS = $(TEST_CPPFLAGS)
TEST_LDADD = tests/libharness.la lib/libcore.a $(CHECK_LIBS)
TEST_LDFLAGS = $(AM_LDFLAGS) -no-install -Wl,--wrap=creel_parker_wait,--wrap=creel_parker_post \
	$(WRAP_CLOCK) $(WRAP_ALLOCATOR)

tests_detectors_canary_SOURCES = tests/detectors/canary.c
tests_detectors_canary_CPPFLAGS = $(TEST_CPPFLAGS)
tests_detectors_canary_LDADD = $(TEST_LDADD)
tests_detectors_canary_LDFLAGS = $(TEST_LDFLAGS)
EXTRA_DIST += tests/.clang-tidy tests/detectors/detector.sh tests/detectors/suite.sh tests/detectors/user.c \
	tests/detectors/user.sh

TESTS = $(UNIT_TESTS) $(SCRIPT_TESTS)
TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = sh
AM_TESTS_ENVIRONMENT = export srcdir='$(abs_srcdir)' builddir='$(abs_builddir)' VERSION='$(VERSION)' \
	CC='$(CC)' CXX='$(CXX)' CFLAGS='$(CFLAGS)' LDFLAGS='$(LDFLAGS)' PKG_CONFIG='$(PKG_CONFIG)' \
	libdir='$(libdir)' includedir='$(includedir)';

# distcheck runs this on what it installed from the tarball.
installcheck-local:
	$(AM_V_at)$(AM_TESTS_ENVIRONMENT) sh $(srcdir)/tests/package/consumer.sh '$(DESTDIR)'

# The library builds without Check, but the tests must not pass by running nothing.
check_DATA = require-check
require-check:
if !HAVE_CHECK
	@echo "The tests need Check and pkg-config (on Debian: apt-get install check pkg-config)." >&2
	@echo "Install them and run configure again, or run ./bootstrap check." >&2
	@exit 1
endif

check-programs: require-check $(check_PROGRAMS)

unit-tests: require-check $(CHECK_BASED)

run-unit-tests: unit-tests
	@for program in $(UNIT_TESTS); do ./$$program || exit; done

.PHONY: require-check check-programs unit-tests run-unit-tests
