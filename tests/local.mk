# Tests link the library's objects, not the shared library, so that the harness can wrap its seams.
TEST_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/lib -I$(srcdir)/tests $(CHECK_CFLAGS)

include tests/containers.mk
include tests/keyed.mk

if HAVE_CHECK
check_LTLIBRARIES += tests/libharness.la
check_PROGRAMS += $(UNIT_TESTS)
endif
tests_libharness_la_SOURCES = tests/support/harness.c tests/support/harness.h
tests_libharness_la_CPPFLAGS = $(TEST_CPPFLAGS)
TEST_LDADD = tests/libharness.la lib/libcore.la $(CHECK_LIBS)
TEST_LDFLAGS = $(AM_LDFLAGS) -no-install -Wl,--wrap=creel_parker_wait,--wrap=creel_parker_post

TESTS = $(UNIT_TESTS) $(SCRIPT_TESTS)
TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = sh
AM_TESTS_ENVIRONMENT = export srcdir='$(abs_srcdir)' builddir='$(abs_builddir)' VERSION='$(VERSION)' \
	CC='$(CC)' CXX='$(CXX)' CFLAGS='$(CFLAGS)' LDFLAGS='$(LDFLAGS)' PKG_CONFIG='$(PKG_CONFIG)';
