#!/bin/sh
# libcreel needs only libc, and no library takes a name outside its prefix.
# shellcheck source=tests/package/common.sh
. "${srcdir:?}/tests/package/common.sh"
skip_if_instrumented

# require_prefix LIBRARY NM-OPTION A-NAME-IN-IT. Passes over symbol versions, and the thunks of 32-bit x86.
require_prefix() {
    nm --defined-only "$2" "$1" | awk 'NF == 3 && $2 != "A" { print $3 }' >"$work/names"
    grep -q "^$3" "$work/names" || fail "$1 lacks $3"
    if grep -v -e '^creel_' -e '^__x86\.' "$work/names"; then
        fail "$1 defines the names above"
    fi
}

archive=$builddir/lib/.libs/libcreel.a
shared=$builddir/lib/.libs/libcreel.so
if [ -f "$archive" ]; then
    require_prefix "$archive" --extern-only creel_version
fi
if [ -f "$shared" ]; then
    require_prefix "$shared" --dynamic creel_version
    needed_libraries "$shared" >"$work/needed"
    grep -q '^libc\.' "$work/needed" || fail "$shared does not name libc"
    # The loader is part of libc, as libpthread was before glibc 2.34.
    if grep -v -e '^libc\.' -e '^ld-' -e '^libpthread\.' "$work/needed"; then
        fail "$shared needs the libraries above"
    fi
fi
if [ -f "$shared" ] && has_amqp; then
    require_prefix "$builddir/lib/.libs/libcreel-amqp.so" --dynamic creel_amqp_open
fi
