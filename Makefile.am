ACLOCAL_AMFLAGS = -I build-aux/m4

AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DCREEL_CONFIGURED -I$(srcdir)/include
AM_CFLAGS = -std=c11 -pthread $(WARNINGS) -Wpedantic -Wstrict-prototypes -Wmissing-prototypes
AM_LDFLAGS = -pthread

# distcheck is about what the tarball holds, so it does not spend time on optimizing.
AM_DISTCHECK_CONFIGURE_FLAGS = CFLAGS=-g

# Each folder's local.mk adds to these.
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
dist_man3_MANS =
CLEANFILES =
EXTRA_DIST = .ci/run .clang-format .clang-tidy LICENSE NEWS README README.md bootstrap docs
UNIT_TESTS =
SCRIPT_TESTS =

include build-aux/library.mk
include man/local.mk
include tools/local.mk
include examples/local.mk
include bench/local.mk
include gdb/local.mk
include tests/local.mk
include tests/gdb/local.mk
include build-aux/package.mk
include build-aux/amalgamation.mk
include lib/amqp/local.mk
include build-aux/checks.mk
