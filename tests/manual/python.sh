#!/bin/sh
# The Python program in creel(7) works, and the pages give the values that it cannot get from the headers.
# shellcheck source=tests/manual/common.sh
. "${srcdir:?}/tests/manual/common.sh"
require python3

sed -n 's/^\.It \([0-9]*\) Ta Dv \(CREEL_[A-Z_]*\)$/_Static_assert(\2 == \1, "\2");/p' "$srcdir/man/creel_common.3" >values.c
sed -n '/^\.Ss Statuses/,/^\.El/s/^\.It //p' "$srcdir/man/creel_common.3" | grep -o 'CREEL_[A-Z_]*' |
    awk '{ print "_Static_assert(" $0 " == " NR - 1 ", \"" $0 "\");" }' >>values.c
[ "$(grep -c . values.c)" -ge 23 ] || fail "creel_common.3 gives no values"
# shellcheck disable=SC2086 # the compiler is a list of words
$CC -I"$srcdir/include" -include creel.h -fsyntax-only values.c || fail "creel_common.3 gives a wrong value"

if [ -f "$builddir/lib/.libs/libcreel.so" ] && ! grep -q __asan_init "$builddir/lib/.libs/libcreel.so"; then
    sed -n '/^import ctypes/,/^\.Ed/p' "$srcdir/man/creel.7" | sed '$d' >producer.py
    "$builddir/tools/creel-mailbox" create jobs
    LD_LIBRARY_PATH=$builddir/lib/.libs python3 producer.py || fail "the program failed"
    [ "$("$builddir/tools/creel-mailbox" get -a -t 0 jobs | xargs)" = 'wash dry fold' ] || fail "it put something else"
else
    echo "SKIP: Python needs a shared library that is not instrumented"
fi
finish
