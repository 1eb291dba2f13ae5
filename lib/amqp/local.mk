# libcreel-amqp. It links only to libcreel's public calls, so it has its own copy of the registry of handles.
if HAVE_AMQP
lib_LTLIBRARIES += lib/libcreel-amqp.la
pkginclude_HEADERS += include/creel/amqp.h
nodist_pkgconfig_DATA += creel-amqp.pc
dist_man3_MANS += man/creel_amqp.3
check_LTLIBRARIES += lib/amqp/libcore.la
endif

lib_libcreel_amqp_la_SOURCES = \
	lib/amqp/arrival.c lib/amqp/arrival.h lib/amqp/batch.c lib/amqp/batch.h lib/amqp/connection.c \
	lib/amqp/connection.h lib/amqp/get.c lib/amqp/handle.c lib/amqp/inbox.c lib/amqp/inbox.h \
	lib/amqp/link.c lib/amqp/link.h lib/amqp/lookup.c lib/amqp/lookup.h lib/amqp/problem.c lib/amqp/problem.h \
	lib/amqp/rabbit.h lib/amqp/receiver.c lib/amqp/receiver.h lib/amqp/sender.c lib/amqp/sender.h \
	lib/amqp/session.c lib/amqp/session.h lib/amqp/settings.c lib/amqp/settings.h lib/amqp/tls.c lib/amqp/tls.h \
	lib/amqp/transport.c lib/amqp/transport.h lib/amqp/waker.c lib/amqp/waker.h lib/mailbox/registry.c
lib_libcreel_amqp_la_CPPFLAGS = $(LIB_CPPFLAGS) -DCREEL_BUILDING_AMQP $(AMQP_CFLAGS)
lib_libcreel_amqp_la_CFLAGS = $(AM_CFLAGS) $(LIB_CFLAGS) -fPIC
lib_libcreel_amqp_la_LIBADD = lib/libcreel.la $(AMQP_LIBS)
lib_libcreel_amqp_la_LDFLAGS = $(AM_LDFLAGS) $(LIB_LDFLAGS) -no-undefined -version-info 1:1:0
if HAVE_VERSION_SCRIPT
lib_libcreel_amqp_la_LDFLAGS += -Wl,--version-script=$(srcdir)/build-aux/creel-amqp.map
endif
EXTRA_lib_libcreel_amqp_la_DEPENDENCIES = build-aux/creel-amqp.map
EXTRA_DIST += build-aux/broker.sh build-aux/creel-amqp.map build-aux/install-broker.sh

# The same objects as an archive that is not installed, so that the tests can make their allocations fail.
lib_amqp_libcore_la_SOURCES =
lib_amqp_libcore_la_LIBADD = $(lib_libcreel_amqp_la_OBJECTS)
lib_amqp_libcore_la_DEPENDENCIES = $(lib_libcreel_amqp_la_OBJECTS)

# One worker for a file and for a broker.
if HAVE_AMQP
noinst_PROGRAMS += examples/worker
endif
examples_worker_LDADD = lib/libcreel-amqp.la $(EXAMPLE_LDADD)
examples_worker_LDFLAGS = $(LINK_IN_PLACE)

include bench/amqp/local.mk
