# The benchmark needs 64-bit Linux and glibc 2.33, so only its own targets build it. creel-bench runs a program
# for each library, from bench/programs/, and names those that are not there.
BENCH_BINARIES = bench/creel-bench$(EXEEXT) bench/programs/creel$(EXEEXT) bench/programs/plain$(EXEEXT)
EXTRA_PROGRAMS += bench/creel-bench bench/programs/creel bench/programs/plain bench/programs/apr \
	bench/programs/atomic_queue bench/programs/boost bench/programs/folly bench/programs/glib \
	bench/programs/libcuckoo bench/programs/moodycamel bench/programs/onetbb bench/programs/readerwriterqueue \
	bench/programs/rocksdb bench/programs/stdcxx
EXTRA_PROGRAMS += bench/programs/folly_map bench/programs/folly_skiplist bench/programs/liburcu bench/programs/openmp
EXTRA_DIST += bench/contenders/trees.hh
EXTRA_LIBRARIES = bench/libharness.a
CLEANFILES += $(BENCH_BINARIES) bench/libharness.a bench/results.csv bench/smoke.csv bench/performance.md \
	bench/speed.svg
EXTRA_DIST += bench/contenders/.clang-tidy bench/contenders/adapters.hh bench/contenders/hash.h \
	bench/contenders/maps.hh bench/render.py

BENCH_LINT_FLAGS = -I$(srcdir)/bench $(PEER_FLAGS)
HARNESS_CPPFLAGS = $(AM_CPPFLAGS) $(BENCH_LINT_FLAGS) -DNDEBUG
HARNESS_CXXFLAGS = -std=c++17 -pthread $(WARNINGS) $(HARNESS_CPPFLAGS)
HARNESS_LIBS = bench/libharness.a -lm

bench_libharness_a_SOURCES = \
	bench/contender.h \
	bench/keys.c bench/keys.h \
	bench/protocol.h \
	bench/row.c bench/row.h \
	bench/serve.c \
	bench/support.c bench/support.h \
	bench/team.c bench/team.h \
	bench/workload.c bench/workload.h \
	bench/workloads/crowd.c \
	bench/workloads/keyed.c \
	bench/workloads/loop.c \
	bench/workloads/pool.c \
	bench/workloads/sequences.c \
	bench/workloads/timers.c \
	bench/workloads/waiting.c \
	bench/workloads/whole.c
bench_libharness_a_AR = $(AR) cr
bench_libharness_a_CPPFLAGS = $(HARNESS_CPPFLAGS)

bench_creel_bench_SOURCES = \
	bench/main.c \
	bench/program.c bench/program.h \
	bench/report.c bench/report.h \
	bench/runner.c bench/runner.h
bench_creel_bench_LDADD = $(HARNESS_LIBS)

bench_programs_creel_SOURCES = \
	bench/contenders/creel/calls.h \
	bench/contenders/creel/keyed.c \
	bench/contenders/creel/main.c \
	bench/contenders/creel/pool.c \
	bench/contenders/creel/sequences.c \
	bench/contenders/creel/timers.c \
	bench/contenders/creel/tree.c \
	bench/contenders/creel/whole.c
bench_programs_creel_CPPFLAGS = $(HARNESS_CPPFLAGS)
bench_programs_creel_LDFLAGS = $(AM_LDFLAGS) -no-install
bench_programs_creel_LDADD = lib/libcreel.la $(HARNESS_LIBS) -ldl

bench_programs_plain_SOURCES = \
	bench/contenders/plain/calls.h \
	bench/contenders/plain/keyed.c \
	bench/contenders/plain/main.c \
	bench/contenders/plain/ring.c \
	bench/contenders/plain/sequences.c \
	bench/contenders/plain/timers.c
bench_programs_plain_CPPFLAGS = $(HARNESS_CPPFLAGS)
bench_programs_plain_LDADD = $(HARNESS_LIBS)

if HAVE_APR
BENCH_BINARIES += bench/programs/apr$(EXEEXT)
endif
bench_programs_apr_SOURCES = bench/contenders/apr.c
bench_programs_apr_CPPFLAGS = $(HARNESS_CPPFLAGS)
bench_programs_apr_LDADD = $(HARNESS_LIBS) $(APR_LIBS)

if HAVE_GLIB
BENCH_BINARIES += bench/programs/glib$(EXEEXT)
endif
bench_programs_glib_SOURCES = bench/contenders/glib.c
bench_programs_glib_CPPFLAGS = $(HARNESS_CPPFLAGS)
bench_programs_glib_LDADD = $(HARNESS_LIBS) $(GLIB_LIBS)

if HAVE_LIBURCU
BENCH_BINARIES += bench/programs/liburcu$(EXEEXT)
endif
bench_programs_liburcu_SOURCES = bench/contenders/liburcu.c
bench_programs_liburcu_CPPFLAGS = $(HARNESS_CPPFLAGS)
bench_programs_liburcu_LDADD = $(HARNESS_LIBS) $(LIBURCU_LIBS) -lurcu-cds

if HAVE_OPENMP
BENCH_BINARIES += bench/programs/openmp$(EXEEXT)
endif
bench_programs_openmp_SOURCES = bench/contenders/openmp.c
bench_programs_openmp_CPPFLAGS = $(HARNESS_CPPFLAGS)
bench_programs_openmp_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS)
bench_programs_openmp_LDADD = $(HARNESS_LIBS)

if HAVE_CXX17
BENCH_BINARIES += bench/programs/stdcxx$(EXEEXT)
bench_programs_stdcxx_SOURCES = bench/contenders/stdcxx.cc
bench_programs_stdcxx_CXXFLAGS = $(HARNESS_CXXFLAGS)
bench_programs_stdcxx_LDADD = $(HARNESS_LIBS)

if HAVE_ATOMIC_QUEUE
BENCH_BINARIES += bench/programs/atomic_queue$(EXEEXT)
endif
bench_programs_atomic_queue_SOURCES = bench/contenders/atomic_queue.cc
bench_programs_atomic_queue_CXXFLAGS = $(HARNESS_CXXFLAGS)
bench_programs_atomic_queue_LDADD = $(HARNESS_LIBS)

if HAVE_BOOST
BENCH_BINARIES += bench/programs/boost$(EXEEXT)
endif
bench_programs_boost_SOURCES = bench/contenders/boost.cc
bench_programs_boost_CXXFLAGS = $(HARNESS_CXXFLAGS) $(PREFIX_CPPFLAGS)
bench_programs_boost_LDADD = $(HARNESS_LIBS)

if HAVE_FOLLY
BENCH_BINARIES += bench/programs/folly$(EXEEXT) bench/programs/folly_map$(EXEEXT) bench/programs/folly_skiplist$(EXEEXT)
endif
bench_programs_folly_SOURCES = bench/contenders/folly.cc
bench_programs_folly_CXXFLAGS = $(HARNESS_CXXFLAGS) $(PREFIX_CPPFLAGS) -std=c++20 -DGLOG_USE_GLOG_EXPORT
bench_programs_folly_LDADD = $(HARNESS_LIBS) $(PREFIX_LIBS) -lfolly -lglog -lfmt
bench_programs_folly_map_SOURCES = bench/contenders/folly_map.cc
bench_programs_folly_map_CXXFLAGS = $(bench_programs_folly_CXXFLAGS)
bench_programs_folly_map_LDADD = $(bench_programs_folly_LDADD)
bench_programs_folly_skiplist_SOURCES = bench/contenders/folly_skiplist.cc
bench_programs_folly_skiplist_CXXFLAGS = $(bench_programs_folly_CXXFLAGS)
bench_programs_folly_skiplist_LDADD = $(bench_programs_folly_LDADD)

if HAVE_LIBCUCKOO
BENCH_BINARIES += bench/programs/libcuckoo$(EXEEXT)
endif
bench_programs_libcuckoo_SOURCES = bench/contenders/libcuckoo.cc
bench_programs_libcuckoo_CXXFLAGS = $(HARNESS_CXXFLAGS)
bench_programs_libcuckoo_LDADD = $(HARNESS_LIBS)

if HAVE_MOODYCAMEL
BENCH_BINARIES += bench/programs/moodycamel$(EXEEXT)
endif
bench_programs_moodycamel_SOURCES = bench/contenders/moodycamel.cc
bench_programs_moodycamel_CXXFLAGS = $(HARNESS_CXXFLAGS)
bench_programs_moodycamel_LDADD = $(HARNESS_LIBS)

if HAVE_TBB
BENCH_BINARIES += bench/programs/onetbb$(EXEEXT)
endif
bench_programs_onetbb_SOURCES = bench/contenders/onetbb.cc
bench_programs_onetbb_CXXFLAGS = $(HARNESS_CXXFLAGS)
bench_programs_onetbb_LDADD = $(HARNESS_LIBS) $(TBB_LIBS)

if HAVE_READERWRITERQUEUE
BENCH_BINARIES += bench/programs/readerwriterqueue$(EXEEXT)
endif
bench_programs_readerwriterqueue_SOURCES = bench/contenders/readerwriterqueue.cc
bench_programs_readerwriterqueue_CXXFLAGS = $(HARNESS_CXXFLAGS)
bench_programs_readerwriterqueue_LDADD = $(HARNESS_LIBS)

if HAVE_ANY_ROCKSDB
BENCH_BINARIES += bench/programs/rocksdb$(EXEEXT)
endif
bench_programs_rocksdb_SOURCES = bench/contenders/rocksdb.cc
bench_programs_rocksdb_CXXFLAGS = $(HARNESS_CXXFLAGS) $(PREFIX_CPPFLAGS) -std=c++20
bench_programs_rocksdb_LDADD = $(HARNESS_LIBS) $(ROCKSDB_LIBS)
endif

.PHONY: bench bench-programs bench-smoke
bench-programs: $(BENCH_BINARIES)

bench: bench-programs
	$(AM_V_at)bench/creel-bench --csv=bench/results.csv $(BENCH_FLAGS) $(FILTER)

# Where there is a shared library, it stands in for a yardstick too.
bench-smoke: bench-programs
	$(AM_V_at)yardstick=; test ! -f lib/.libs/libcreel.so || yardstick=--yardstick=lib/.libs/libcreel.so; \
	bench/creel-bench --smoke --speed --crowd --stalls --bytes $$yardstick --csv=bench/smoke.csv >/dev/null
	$(AM_V_at)python3 $(srcdir)/bench/render.py --into bench bench/smoke.csv >/dev/null
include bench/mailbox/local.mk
