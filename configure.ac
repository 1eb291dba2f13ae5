AC_PREREQ([2.69])
AC_INIT([creel], [1.2.0])
AC_CONFIG_SRCDIR([include/creel.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([build-aux/m4])
AC_CONFIG_HEADERS([config.h])
m4_pattern_forbid([^AX_])
m4_pattern_forbid([^PKG_])
m4_pattern_allow([^PKG_CONFIG(_PATH|_LIBDIR)?$])

AM_INIT_AUTOMAKE([1.14 foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT
AC_CHECK_TOOL([PKG_CONFIG], [pkg-config], [false])

# Only the benchmark's C++ peers and one test of the headers use a C++ compiler.
AC_LANG_PUSH([C++])
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <cstddef>]])], [have_cxx=yes], [have_cxx=no])
AC_LANG_POP([C++])
AM_CONDITIONAL([HAVE_CXX], [test "$have_cxx" = yes])

AC_COMPUTE_INT([POINTER_SIZE], [sizeof(void *)])
AC_SUBST([POINTER_SIZE])

# What differs between systems is decided in lib/base/system.h. Only the toolchain is probed here.
AC_SEARCH_LIBS([sem_init], [pthread])
AC_CHECK_HEADER([valgrind/helgrind.h], [], [AC_MSG_WARN([Valgrind's headers were not found (on Debian: apt-get
install valgrind). Helgrind and DRD will report false races in programs that use this build of creel.])])

# CREEL_TRY_FLAGS(VARIABLE, PROBED, FLAG...): adds to VARIABLE each flag that works in PROBED, CFLAGS or LDFLAGS.
AC_DEFUN([CREEL_TRY_FLAGS], [
  for flag in $3; do
    AC_MSG_CHECKING([whether $CC takes $flag])
    saved=$$2
    $2="$$2 -Werror $flag"
    AC_LINK_IFELSE([AC_LANG_SOURCE([[int main(void) { return 0; }]])], [works=yes; $1="$$1 $flag"], [works=no])
    $2=$saved
    AC_MSG_RESULT([$works])
  done
  AC_SUBST([$1])
])
# Calls into libc skip the PLT, and calls within the library cannot be interposed.
CREEL_TRY_FLAGS([LIB_CFLAGS], [CFLAGS], [-fvisibility=hidden -fno-semantic-interposition -fno-plt])
CREEL_TRY_FLAGS([LIB_LDFLAGS], [LDFLAGS], [-Wl,-Bsymbolic-functions])
echo 'TEST { local: *; };' >conftest.map
CREEL_TRY_FLAGS([VERSION_SCRIPT_PROBE], [LDFLAGS], [-Wl,--version-script=conftest.map])
AM_CONDITIONAL([HAVE_VERSION_SCRIPT], [test -n "$VERSION_SCRIPT_PROBE" && test "$enable_portable" != yes])
AS_IF([test "$pic_mode" != yes || test "$enable_static" = no],
  [AC_DEFINE([CREEL_PIC_MEANS_SHARED], [1], [Define to 1 if libtool defines PIC for no object of the archive.])])

AC_ARG_ENABLE([portable], [AS_HELP_STRING([--enable-portable], [use the code for other systems on Linux too])])
AS_IF([test "$enable_portable" = yes], [
  AC_DEFINE([CREEL_PORTABLE], [1], [Define to 1 to take every portable path on Linux.])
  AC_DEFINE([CREEL_PORTABLE_GROUPS], [1], [Define to 1 to search hash tables without vector instructions.])
  AC_SEARCH_LIBS([dlsym], [dl])
])

AC_ARG_ENABLE([fast-mutex], [AS_HELP_STRING([--disable-fast-mutex], [lock with pthread mutexes only])])
AS_IF([test "$enable_fast_mutex" = no],
  [AC_DEFINE([CREEL_DISABLE_FAST_MUTEX], [1], [Define to 1 to lock with pthread mutexes only.])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])],
  [], [enable_werror=no])
AC_SUBST([enable_werror])
WARNINGS="-Wall -Wextra -Wconversion -Wshadow"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

# CREEL_OPTIONAL(NAME, MODULE): sets NAME_CFLAGS, NAME_LIBS, and HAVE_NAME for both make and C.
AC_DEFUN([CREEL_OPTIONAL], [
  AC_MSG_CHECKING([for $2])
  AS_IF([$PKG_CONFIG --exists $2], [
    have_$1=yes
    $1_CFLAGS=`$PKG_CONFIG --cflags $2`
    $1_LIBS=`$PKG_CONFIG --libs $2`
    AC_DEFINE([HAVE_$1], [1], [Define to 1 if $2 is installed.])
  ], [have_$1=no])
  AC_MSG_RESULT([$have_$1])
  AC_SUBST([$1_CFLAGS])
  AC_SUBST([$1_LIBS])
  AM_CONDITIONAL([HAVE_$1], [test "$have_$1" = yes])
])
CREEL_OPTIONAL([CHECK], [check])
# Windows has no fork, so the unit tests there do without Check.
AM_CONDITIONAL([HAVE_TEST_RUNNER], [test "$have_CHECK" = yes || test "$host_os" = mingw32])
CREEL_OPTIONAL([LIBUV], [libuv])
CREEL_OPTIONAL([ZLIB], [zlib])
# Set in tests/local.mk. Naming it here keeps Automake from looking for a program called TEST.
AC_SUBST([TEST_LDFLAGS])
AM_SUBST_NOTMAKE([TEST_LDFLAGS])

m4_include([lib/amqp/amqp.m4])
m4_include([bench/peers.m4])

AC_CONFIG_FILES([Makefile creel.pc:build-aux/creel.pc.in])
AC_OUTPUT
