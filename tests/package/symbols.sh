#!/bin/sh
# The library needs only libc, and takes no name outside its prefix.
# shellcheck source=tests/package/common.sh
. "${srcdir:?}/tests/package/common.sh"
skip_if_instrumented

# require_prefix LIBRARY NM-OPTION. Passes over symbol versions, and the thunks of 32-bit x86.
require_prefix() {
    nm --defined-only "$2" "$1" | awk 'NF == 3 && $2 != "A" { print $3 }' >"$work/names"
    grep -q '^creel_version' "$work/names" || fail "$1 lacks creel_version"
    if grep -v -e '^creel_' -e '^__x86\.' "$work/names"; then
        fail "$1 defines the names above"
    fi
}

archive=$builddir/lib/.libs/libcreel.a
shared=$builddir/lib/.libs/libcreel.so
if [ -f "$archive" ]; then
    require_prefix "$archive" --extern-only
fi
if [ -f "$shared" ]; then
    require_prefix "$shared" --dynamic
    needed_libraries "$shared" >"$work/needed"
    grep -q '^libc\.' "$work/needed" || fail "$shared does not name libc"
    # The loader is part of libc, as libpthread was before glibc 2.34.
    if grep -v -e '^libc\.' -e '^ld-' -e '^libpthread\.' "$work/needed"; then
        fail "$shared needs the libraries above"
    fi
fi
