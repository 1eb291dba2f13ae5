# The libraries that the benchmark compares creel with. Each is optional.
CREEL_OPTIONAL([GLIB], [glib-2.0])
CREEL_OPTIONAL([APR], [apr-util-1 apr-1])
CREEL_OPTIONAL([TBB], [tbb])
CREEL_OPTIONAL([ROCKSDB], [rocksdb])
CREEL_OPTIONAL([SQLITE], [sqlite3])
CREEL_OPTIONAL([LIBURCU], [liburcu-qsbr])
AC_OPENMP
AM_CONDITIONAL([HAVE_OPENMP], [test -n "$OPENMP_CFLAGS"])

# As system headers, the peers' own are not held to this project's warnings.
PEER_FLAGS=`echo " $GLIB_CFLAGS $APR_CFLAGS $TBB_CFLAGS $ROCKSDB_CFLAGS $SQLITE_CFLAGS" | sed 's/ -I/ -isystem /g'`
AC_SUBST([PEER_FLAGS])

AC_ARG_WITH([peers],
  [AS_HELP_STRING([--with-peers=PREFIX], [let the benchmark use the Boost, folly and RocksDB under PREFIX])],
  [], [with_peers=no])
AS_CASE([$with_peers],
  [no], [],
  [/*], [test -d "$with_peers/include" || AC_MSG_ERROR([--with-peers: there is no folder $with_peers/include])
         PREFIX_CPPFLAGS="-isystem $with_peers/include"
         PREFIX_LIBS="-L$with_peers/lib -Wl,-rpath,$with_peers/lib"
         # folly and RocksDB are at their best with jemalloc, and conda-forge builds them for it.
         test ! -f "$with_peers/lib/libjemalloc.so" || PREFIX_LIBS="$PREFIX_LIBS -ljemalloc"],
  [AC_MSG_ERROR([--with-peers takes an absolute path])])
AC_SUBST([PREFIX_CPPFLAGS])
AC_SUBST([PREFIX_LIBS])

# CREEL_CXX_HEADER(NAME, HEADER): sets HAVE_NAME for make. It only looks for the header, since compiling these
# takes seconds.
AC_DEFUN([CREEL_CXX_HEADER], [
  AC_MSG_CHECKING([for C++17 and $2])
  AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#if !__has_include(<$2>)
#error missing
#endif
  ]])], [have_$1=yes], [have_$1=no])
  AC_MSG_RESULT([$have_$1])
  AM_CONDITIONAL([HAVE_$1], [test "$have_$1" = yes])
])
AC_LANG_PUSH([C++])
user_CXXFLAGS=$CXXFLAGS
CXXFLAGS="-std=c++17 $CXXFLAGS"
CREEL_CXX_HEADER([CXX17], [string_view])
CREEL_CXX_HEADER([MOODYCAMEL], [concurrentqueue/blockingconcurrentqueue.h])
CREEL_CXX_HEADER([READERWRITERQUEUE], [readerwriterqueue/readerwritercircularbuffer.h])
CREEL_CXX_HEADER([ATOMIC_QUEUE], [atomic_queue/atomic_queue.h])
CREEL_CXX_HEADER([LIBCUCKOO], [libcuckoo/cuckoohash_map.hh])
CXXFLAGS="$PREFIX_CPPFLAGS $CXXFLAGS"
CREEL_CXX_HEADER([BOOST], [boost/unordered/concurrent_flat_map.hpp])
CREEL_CXX_HEADER([FOLLY], [folly/MPMCQueue.h])
CXXFLAGS=$user_CXXFLAGS
AC_LANG_POP([C++])

# A RocksDB under the prefix comes before the system's, which may have been built with assertions.
AS_IF([test -f "$with_peers/include/rocksdb/cache.h"], [have_ROCKSDB=yes ROCKSDB_LIBS="$PREFIX_LIBS -lrocksdb"])
AM_CONDITIONAL([HAVE_ANY_ROCKSDB], [test "$have_ROCKSDB" = yes])
