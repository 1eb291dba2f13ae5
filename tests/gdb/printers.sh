#!/bin/sh
# gdb finds the installed printers by itself, and they show what subject.c made: live, and in a core file.
# shellcheck source=tests/package/common.sh
. "${srcdir:?}/tests/package/common.sh"
skip_if_instrumented

debug() {
    DEBUGINFOD_URLS='' timeout 300 gdb -batch -nx "$@" 2>&1 </dev/null
}

command -v gdb >/dev/null || skip "gdb is not installed"
debug -ex 'python import gdb' >/dev/null || skip "gdb has no Python"
[ -f "$builddir/lib/.libs/libcreel.so" ] || skip "there is no shared library"
readelf -S "$builddir/lib/.libs/libcreel.so" | grep -q debug_info || skip "the library was built without -g"

# gdb goes by the library's real path, so this is a real installation, and not a staged one.
cd "$work"
prefix=$(pwd -P)/prefix
MAKEFLAGS='' make -C "$builddir" install-libLTLIBRARIES install-dist_gdbscriptDATA \
    install-dist_gdbpackageDATA install-gdb-link lib_LTLIBRARIES=lib/libcreel.la DESTDIR= \
    libdir="$prefix/lib" datadir="$prefix/share" >make.log 2>&1 || fail "make install: $(cat make.log)"
# shellcheck disable=SC2086 # the compiler and its flags are lists of words
$CC $CFLAGS -g -O2 -fno-optimize-sibling-calls -pthread -I"$srcdir/include" -o subject \
    "$srcdir/tests/gdb/subject.c" $LDFLAGS -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" -lcreel

debug -ex 'break main' -ex run ./subject >probe.log || :
if ! grep -q 'Breakpoint 1, ' probe.log; then
    ! grep -Eiq 'ptrace|not permitted|not implemented' probe.log || skip "ptrace is refused: $(cat probe.log)"
    fail "gdb cannot run the program: $(cat probe.log)"
fi

# try MODE ARGUMENT...
try() {
    mode=$1
    shift
    debug -iex "add-auto-load-scripts-directory $prefix/share/gdb/auto-load" \
        -iex "add-auto-load-safe-path $prefix/share" -x "$srcdir/tests/gdb/checks.py" \
        -ex "python check_all('$mode')" "$@" >gdb.log || :
    grep -Ev '^\[(New|Thread) ' gdb.log
    grep -qx 'all as expected' gdb.log || fail "$mode: the printers are wrong"
    ! grep -Eq 'Traceback|Python Exception' gdb.log || fail "$mode: an error escaped"
}

try live ./subject
try core ./subject core
try 'core without TLS' -iex "set libthread-db-search-path $work" ./subject core
[ -z "$(find "$prefix" -name __pycache__)" ] || fail "gdb left files that uninstall would not remove"
