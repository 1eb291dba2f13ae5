# libcreel-amqp is built if rabbitmq-c and OpenSSL are installed, and descriptors can be opened close-on-exec in
# one step, which macOS does not allow. This sets AMQP_CFLAGS, AMQP_LIBS, and HAVE_AMQP for both make and C.
AC_ARG_WITH([amqp],
  [AS_HELP_STRING([--with-amqp], [build libcreel-amqp, for mailboxes on RabbitMQ (default: if it can be built)])],
  [], [with_amqp=check])
AC_SUBST([AMQP_REQUIRES], ["librabbitmq >= 0.11, libssl >= 1.1.1, libcrypto"])

AC_CACHE_CHECK([for pipe2, SOCK_CLOEXEC, SOCK_NONBLOCK and MSG_NOSIGNAL], [creel_cv_amqp_sockets],
  [AC_LINK_IFELSE([AC_LANG_PROGRAM([[
#define _GNU_SOURCE 1
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>
]], [[
int ends[2];
int (*const volatile open_pipe)(int *, int) = pipe2;
return open_pipe(ends, O_CLOEXEC) + socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) + MSG_NOSIGNAL;
]])], [creel_cv_amqp_sockets=yes], [creel_cv_amqp_sockets=no])])

have_amqp=no
AC_MSG_CHECKING([for librabbitmq 0.11 and OpenSSL 1.1.1, or later])
AS_IF([test "$with_amqp" = no], [
  amqp_summary="not built, as asked"
  AC_MSG_RESULT([not wanted])
], [test "$creel_cv_amqp_sockets" = no], [
  amqp_summary="not built: it needs pipe2, SOCK_CLOEXEC, SOCK_NONBLOCK and MSG_NOSIGNAL, and this system lacks one"
  AC_MSG_RESULT([of no use here])
], [$PKG_CONFIG --exists "$AMQP_REQUIRES"], [
  have_amqp=yes
  AMQP_CFLAGS=`$PKG_CONFIG --cflags "$AMQP_REQUIRES"`
  AMQP_LIBS=`$PKG_CONFIG --libs "$AMQP_REQUIRES"`
  amqp_found="librabbitmq `$PKG_CONFIG --modversion librabbitmq` and OpenSSL `$PKG_CONFIG --modversion libssl`"
  amqp_summary="built, with $amqp_found"
  AC_DEFINE([HAVE_AMQP], [1], [Define to 1 if libcreel-amqp is built.])
  AC_MSG_RESULT([$amqp_found])
  amqp_saved_libs=$LIBS
  LIBS=
  AC_SEARCH_LIBS([dladdr], [dl], [AMQP_LIBS="$AMQP_LIBS $LIBS"])
  LIBS=$amqp_saved_libs
], [
  amqp_summary="not built: it needs librabbitmq and OpenSSL (on Debian: librabbitmq-dev, libssl-dev and pkg-config)"
  AC_MSG_RESULT([no])
])
AS_IF([test "$have_amqp" = no && test "$with_amqp" != no && test "$with_amqp" != check],
  [AC_MSG_ERROR([libcreel-amqp is $amqp_summary])])
AC_SUBST([AMQP_CFLAGS])
AC_SUBST([AMQP_LIBS])
AM_CONDITIONAL([HAVE_AMQP], [test "$have_amqp" = yes])

AC_CONFIG_FILES([creel-amqp.pc:build-aux/creel-amqp.pc.in])
AC_CONFIG_COMMANDS_POST([AC_MSG_NOTICE([libcreel-amqp (mailboxes on RabbitMQ) is $amqp_summary])])
