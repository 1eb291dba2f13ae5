# The benchmark needs 64-bit Linux and glibc 2.33, so only its own targets build it.
EXTRA_PROGRAMS += bench/creel-bench
CLEANFILES += bench/creel-bench$(EXEEXT) bench/results.csv bench/smoke.csv bench/smoke.md bench/smoke.svg
EXTRA_DIST += bench/contenders/.clang-tidy bench/render.py

bench_creel_bench_SOURCES = \
	bench/main.c \
	bench/contender.c bench/contender.h \
	bench/keys.c bench/keys.h \
	bench/report.c bench/report.h \
	bench/row.c bench/row.h \
	bench/runner.c bench/runner.h \
	bench/support.c bench/support.h \
	bench/team.c bench/team.h \
	bench/workload.h \
	bench/contenders/bare.c \
	bench/contenders/creel_keyed.c \
	bench/contenders/creel_sequences.c \
	bench/contenders/plain_keyed.c \
	bench/contenders/plain_sequences.c \
	bench/workloads/growth.c \
	bench/workloads/keyed.c \
	bench/workloads/sequences.c \
	bench/workloads/waiting.c
BENCH_LINT_FLAGS = -I$(srcdir)/bench $(PEER_FLAGS)
bench_creel_bench_CPPFLAGS = $(AM_CPPFLAGS) $(BENCH_LINT_FLAGS) -DNDEBUG
bench_creel_bench_CXXFLAGS = -std=c++17 -pthread $(WARNINGS)
bench_creel_bench_LDADD = lib/libcreel.la $(GLIB_LIBS) $(APR_LIBS) $(TBB_LIBS) $(ROCKSDB_LIBS) -lm

if HAVE_GLIB
bench_creel_bench_SOURCES += bench/contenders/glib.c
endif
if HAVE_APR
bench_creel_bench_SOURCES += bench/contenders/apr.c
endif
if HAVE_CXX17
bench_creel_bench_SOURCES += bench/contenders/cxx_keyed.cc bench/contenders/cxx_sequences.cc
bench_creel_bench_LINK = $(CXXLINK) -no-install
else
bench_creel_bench_LINK = $(LINK) -no-install
endif

.PHONY: bench bench-smoke
bench: bench/creel-bench$(EXEEXT)
	$(AM_V_at)bench/creel-bench --csv=bench/results.csv $(BENCH_FLAGS) $(FILTER)

bench-smoke: bench/creel-bench$(EXEEXT)
	$(AM_V_at)bench/creel-bench --smoke --csv=bench/smoke.csv >/dev/null
	$(AM_V_at)python3 $(srcdir)/bench/render.py tables bench/smoke.csv >bench/smoke.md
	$(AM_V_at)python3 $(srcdir)/bench/render.py chart bench/smoke.csv >bench/smoke.svg
