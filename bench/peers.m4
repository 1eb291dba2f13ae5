# The libraries that the benchmark compares creel with. Each is optional.
CREEL_OPTIONAL([GLIB], [glib-2.0])
CREEL_OPTIONAL([APR], [apr-util-1 apr-1])
CREEL_OPTIONAL([TBB], [tbb])
CREEL_OPTIONAL([ROCKSDB], [rocksdb])

# As system headers, the peers' own are not held to this project's warnings.
PEER_FLAGS=`echo " $GLIB_CFLAGS $APR_CFLAGS $TBB_CFLAGS $ROCKSDB_CFLAGS" | sed 's/ -I/ -isystem /g'`
AC_SUBST([PEER_FLAGS])

# CREEL_CXX_HEADER(NAME, HEADER): sets HAVE_NAME for C and have_NAME for the shell. It only looks for the
# header, since compiling these takes seconds.
AC_DEFUN([CREEL_CXX_HEADER], [
  AC_MSG_CHECKING([for C++17 and $2])
  AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#if !__has_include(<$2>)
#error missing
#endif
  ]])], [
    have_$1=yes
    AC_DEFINE([HAVE_$1], [1], [Define to 1 if C++17 programs can include <$2>.])
  ], [have_$1=no])
  AC_MSG_RESULT([$have_$1])
])
AC_LANG_PUSH([C++])
user_CXXFLAGS=$CXXFLAGS
CXXFLAGS="-std=c++17 $CXXFLAGS"
CREEL_CXX_HEADER([CXX17], [string_view])
CREEL_CXX_HEADER([MOODYCAMEL], [concurrentqueue/blockingconcurrentqueue.h])
CREEL_CXX_HEADER([LIBCUCKOO], [libcuckoo/cuckoohash_map.hh])
CXXFLAGS=$user_CXXFLAGS
AC_LANG_POP([C++])
AM_CONDITIONAL([HAVE_CXX17], [test "$have_CXX17" = yes])
