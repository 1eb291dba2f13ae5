# libcreel-amqp is built if rabbitmq-c and OpenSSL are installed. This sets AMQP_CFLAGS, AMQP_LIBS, and HAVE_AMQP
# for both make and C.
AC_ARG_WITH([amqp],
  [AS_HELP_STRING([--with-amqp], [build libcreel-amqp, for mailboxes on RabbitMQ (default: if it can be built)])],
  [], [with_amqp=check])
AC_SUBST([AMQP_REQUIRES], ["librabbitmq >= 0.11, libssl >= 1.1.1, libcrypto"])

have_amqp=no
AC_MSG_CHECKING([for librabbitmq 0.11 and OpenSSL 1.1.1, or later])
AS_IF([test "$with_amqp" = no], [
  amqp_summary="not built, as asked"
  AC_MSG_RESULT([not wanted])
], [$PKG_CONFIG --exists "$AMQP_REQUIRES"], [
  have_amqp=yes
  AMQP_CFLAGS=`$PKG_CONFIG --cflags "$AMQP_REQUIRES"`
  AMQP_LIBS=`$PKG_CONFIG --libs "$AMQP_REQUIRES"`
  amqp_found="librabbitmq `$PKG_CONFIG --modversion librabbitmq` and OpenSSL `$PKG_CONFIG --modversion libssl`"
  amqp_summary="built, with $amqp_found"
  AC_DEFINE([HAVE_AMQP], [1], [Define to 1 if libcreel-amqp is built.])
  AC_MSG_RESULT([$amqp_found])
], [
  amqp_summary="not built: it needs librabbitmq and OpenSSL (on Debian: librabbitmq-dev, libssl-dev and pkg-config)"
  AC_MSG_RESULT([no])
  AS_IF([test "$with_amqp" != check], [AC_MSG_ERROR([libcreel-amqp is $amqp_summary])])
])
AC_SUBST([AMQP_CFLAGS])
AC_SUBST([AMQP_LIBS])
AM_CONDITIONAL([HAVE_AMQP], [test "$have_amqp" = yes])

AC_CONFIG_FILES([creel-amqp.pc:build-aux/creel-amqp.pc.in])
AC_CONFIG_COMMANDS_POST([AC_MSG_NOTICE([libcreel-amqp (mailboxes on RabbitMQ) is $amqp_summary])])
