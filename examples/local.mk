noinst_LTLIBRARIES += examples/libsupport.la
examples_libsupport_la_SOURCES = examples/support.c examples/support.h
EXAMPLE_LDADD = examples/libsupport.la lib/libcreel.la
# Real programs, not libtool's wrapper scripts, so that a debugger or an emulator can run them.
LINK_IN_PLACE = $(AM_LDFLAGS) -no-install

noinst_PROGRAMS += examples/cachesim examples/connection examples/crawler examples/resolver examples/sessions \
	examples/wordfreq
examples_cachesim_LDADD = $(EXAMPLE_LDADD)
examples_cachesim_LDFLAGS = $(LINK_IN_PLACE)
examples_connection_LDADD = $(EXAMPLE_LDADD)
examples_connection_LDFLAGS = $(LINK_IN_PLACE)
examples_crawler_LDADD = $(EXAMPLE_LDADD)
examples_crawler_LDFLAGS = $(LINK_IN_PLACE)
examples_resolver_LDADD = $(EXAMPLE_LDADD)
examples_resolver_LDFLAGS = $(LINK_IN_PLACE)
examples_sessions_LDADD = $(EXAMPLE_LDADD)
examples_sessions_LDFLAGS = $(LINK_IN_PLACE)
examples_wordfreq_LDADD = $(EXAMPLE_LDADD)
examples_wordfreq_LDFLAGS = $(LINK_IN_PLACE)

if HAVE_LIBUV
noinst_PROGRAMS += examples/eventloop
endif
examples_eventloop_CPPFLAGS = $(AM_CPPFLAGS) $(LIBUV_CFLAGS)
examples_eventloop_LDADD = $(EXAMPLE_LDADD) $(LIBUV_LIBS)
examples_eventloop_LDFLAGS = $(LINK_IN_PLACE)

if HAVE_ZLIB
noinst_PROGRAMS += examples/pgzip
endif
examples_pgzip_CPPFLAGS = $(AM_CPPFLAGS) $(ZLIB_CFLAGS)
examples_pgzip_LDADD = $(EXAMPLE_LDADD) $(ZLIB_LIBS)
examples_pgzip_LDFLAGS = $(LINK_IN_PLACE)

# `make demo FILES=...` counts the words of other files. Relative names start at the top of the source tree.
FILES = README.md docs/*.md
.PHONY: demo
demo: examples/wordfreq$(EXEEXT)
	@cd $(srcdir) && '$(abs_builddir)/examples/wordfreq' $(FILES)
