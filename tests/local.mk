# Tests link the library's objects, not the shared library, so that the harness can wrap its seams.
TEST_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/lib -I$(srcdir)/tests $(CHECK_CFLAGS)

include tests/containers.mk
include tests/keyed.mk

# What the public calls cannot reach of lib/base, lib/store and the cache's ghosts.
UNIT_TESTS += tests/internals
tests_internals_SOURCES = tests/base/arithmetic.c tests/base/random.c tests/base/siphash.c \
	tests/cache/ghosts.c tests/store/heap.c tests/store/ring.c tests/store/table.c
tests_internals_CPPFLAGS = $(TEST_CPPFLAGS)
tests_internals_LDADD = $(TEST_LDADD)
tests_internals_LDFLAGS = $(TEST_LDFLAGS) -Wl,--wrap=getrandom

if HAVE_CHECK
check_LTLIBRARIES += tests/libharness.la
CHECK_BASED = $(UNIT_TESTS) tests/detectors/canary
check_PROGRAMS += $(CHECK_BASED)
endif
tests_libharness_la_SOURCES = tests/support/harness.c tests/support/harness.h tests/support/items.c \
	tests/support/items.h
tests_libharness_la_CPPFLAGS = $(TEST_CPPFLAGS)
TEST_LDADD = tests/libharness.la lib/libcore.la $(CHECK_LIBS)
TEST_LDFLAGS = $(AM_LDFLAGS) -no-install -Wl,--wrap=creel_parker_wait,--wrap=creel_parker_post

tests_detectors_canary_SOURCES = tests/detectors/canary.c
tests_detectors_canary_CPPFLAGS = $(TEST_CPPFLAGS)
tests_detectors_canary_LDADD = $(TEST_LDADD)
tests_detectors_canary_LDFLAGS = $(TEST_LDFLAGS)
EXTRA_DIST += tests/detectors/detector.sh tests/detectors/suite.sh tests/detectors/user.c tests/detectors/user.sh

PACKAGE_TESTS = tests/package/bootstrap.sh tests/package/headers.sh tests/package/install.sh \
	tests/package/symbols.sh
SCRIPT_TESTS += $(PACKAGE_TESTS)
EXTRA_DIST += $(PACKAGE_TESTS) tests/package/common.sh tests/package/consumer.sh \
	tests/package/consumer/CMakeLists.txt tests/package/consumer/main.c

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
