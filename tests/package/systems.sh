#!/bin/sh
# The two-file build and a program of every type compile without a warning, and link, for systems that are not at
# hand. Nothing is run.
# shellcheck source=tests/package/common.sh
. "${srcdir:?}/tests/package/common.sh"

command -v "${ZIG:=zig}" >/dev/null || skip "macOS, FreeBSD and NetBSD need zig 0.15 or later; name it in ZIG"
mkdir "$work/include"
cp "$builddir/amalgamation/creel.h" "$work/include"
for target in aarch64-macos x86_64-freebsd x86_64-netbsd; do
    "$ZIG" cc -target $target -std=gnu11 -O0 -Wall -Wextra -Wconversion -Wshadow -Werror -pthread -I"$work/include" \
        -o "$work/user" "$builddir/amalgamation/creel.c" "$srcdir/tests/detectors/user.c" || fail "cannot link for $target"
    echo "linked for $target"
done
