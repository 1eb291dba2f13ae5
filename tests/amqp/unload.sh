#!/bin/sh
# No thread of libcreel-amqp runs in code that has been unloaded.
# shellcheck source=tests/package/common.sh
. "${srcdir:?}/tests/package/common.sh"
skip_if_instrumented
libraries=$builddir/lib/.libs
[ -f "$libraries/libcreel-amqp.so" ] || skip "this build has no shared libcreel-amqp"

$CC -pthread -rdynamic -I"$srcdir/include" "$srcdir/tests/amqp/unload.c" -ldl -o "$work/unload"
LD_LIBRARY_PATH=$libraries "$work/unload" "$libraries/libcreel-amqp.so"
