include_HEADERS = include/creel.h
pkginclude_HEADERS = include/creel/typed.h
typedincludedir = $(pkgincludedir)/typed
typedinclude_HEADERS = \
	include/creel/typed/keyed.h include/creel/typed/padding.h \
	include/creel/typed/parts.h include/creel/typed/queue.h \
	include/creel/typed/sequences.h include/creel/typed/tree.h include/creel/typed/watch.h

# Each family lists its sources, its public headers and its man pages.
LIB_SOURCES =
LIB_SOURCES += lib/base/system.h
include lib/base/local.mk
include lib/store/local.mk
include lib/sync/local.mk
include lib/item/local.mk
include lib/coord/local.mk
include lib/coord/watch/local.mk
include lib/sequence/local.mk
include lib/queue/local.mk
include lib/tasks/local.mk
include lib/keyed/local.mk
include lib/keyed/cache/local.mk
include lib/keyed/tree/local.mk
include lib/mailbox/local.mk

LIB_CPPFLAGS = $(AM_CPPFLAGS) -iquote $(srcdir)/lib

# The archive's objects are position-independent too, so that a plugin can link it.
lib_LTLIBRARIES = lib/libcreel.la
lib_libcreel_la_SOURCES = $(LIB_SOURCES)
lib_libcreel_la_CPPFLAGS = $(LIB_CPPFLAGS)
lib_libcreel_la_CFLAGS = $(AM_CFLAGS) $(LIB_CFLAGS) -fPIC
lib_libcreel_la_LDFLAGS = $(AM_LDFLAGS) $(LIB_LDFLAGS) -no-undefined -version-info 3:0:2
if HAVE_VERSION_SCRIPT
lib_libcreel_la_LDFLAGS += -Wl,--version-script=$(srcdir)/build-aux/creel.map
endif
EXTRA_lib_libcreel_la_DEPENDENCIES = build-aux/creel.map
EXTRA_DIST += build-aux/creel.map

# The same sources with assertions, as an archive that is not installed. Tests link it, to reach and replace
# internal names. It is made without libtool, which takes seconds over an archive whose files share names.
ASSERTING_CPPFLAGS = $(LIB_CPPFLAGS) -DCREEL_ASSERTIONS
check_LIBRARIES = lib/libcore.a
lib_libcore_a_AR = $(AR) cr
lib_libcore_a_SOURCES = $(LIB_SOURCES)
lib_libcore_a_CPPFLAGS = $(ASSERTING_CPPFLAGS)
lib_libcore_a_CFLAGS = $(AM_CFLAGS) $(LIB_CFLAGS)
