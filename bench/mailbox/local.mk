EXTRA_PROGRAMS += bench/mailbox/mailbox-bench
CLEANFILES += bench/mailbox/mailbox-bench$(EXEEXT)
bench_mailbox_mailbox_bench_SOURCES = bench/mailbox/channel.h bench/mailbox/channels.c bench/mailbox/main.c \
	bench/support.c
bench_mailbox_mailbox_bench_CPPFLAGS = $(AM_CPPFLAGS) $(PEER_FLAGS) -DNDEBUG
bench_mailbox_mailbox_bench_CXXFLAGS = -std=c++17 -pthread $(WARNINGS)
bench_mailbox_mailbox_bench_LDADD = lib/libcreel.la $(SQLITE_LIBS) -ldl -lrt -lm
if HAVE_SQLITE
bench_mailbox_mailbox_bench_SOURCES += bench/mailbox/sqlite.c
endif
if HAVE_CXX17
bench_mailbox_mailbox_bench_SOURCES += bench/mailbox/boost.cc
bench_mailbox_mailbox_bench_LINK = $(CXXLINK) -no-install
else
bench_mailbox_mailbox_bench_LINK = $(LINK) -no-install
endif

.PHONY: bench-mailbox bench-mailbox-smoke
# BASELINE may be the path of another build's libcreel.so.
bench-mailbox: bench/mailbox/mailbox-bench$(EXEEXT)
	$(AM_V_at)bench/mailbox/mailbox-bench $(BASELINE)

bench-mailbox-smoke: bench/mailbox/mailbox-bench$(EXEEXT)
	$(AM_V_at)bench/mailbox/mailbox-bench --smoke >/dev/null
