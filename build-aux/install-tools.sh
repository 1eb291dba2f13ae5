#!/bin/sh
# usage: install-tools.sh [TARGET...]
# Names the Debian packages that these make targets lack, and installs them where there is apt-get.
set -eu

missing=
required=
needs_broker=false

# A probe is a header, an absolute path or a command.
is_present() {
    case $1 in
    /*) [ -e "$1" ] ;;
    *.h | *.hh | *.hpp) printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" | ${CC:-cc} -E - ;;
    *) command -v "$1" ;;
    esac >/dev/null 2>&1
}

# want PACKAGE PROBE: the target does less without it.
want() {
    case "$missing " in
    *" $1 "*) ;;
    *) is_present "$2" || missing="$missing $1" ;;
    esac
}

# need PACKAGE PROBE: the target fails without it.
need() {
    want "$1" "$2"
    is_present "$2" || required=yes
}

for_building() {
    [ -n "${CC-}" ] || need gcc cc
    need libc6-dev stdio.h
    need make make
    need autoconf autoreconf
    need automake automake
    need libtool libtoolize
    # Without its headers at build time, the library could not tell that Valgrind is running it.
    want valgrind valgrind
}

for_unit_tests() {
    need pkg-config pkg-config
    need check check.h
}

# for_amqp want|need
for_amqp() {
    "$1" pkg-config pkg-config
    "$1" librabbitmq-dev amqp.h
    "$1" libssl-dev openssl/ssl.h
}

for_all_tests() {
    for_unit_tests
    for_amqp want
    want g++ c++
    want cmake cmake
    want mandoc mandoc
    want man-db man
    want gdb gdb
    want python3 python3
    want acl setfacl
    want libuv1-dev uv.h
}

for_peers() {
    want pkg-config pkg-config
    want g++ c++
    want libglib2.0-dev glib-2.0/glib.h
    want libaprutil1-dev apr-1.0/apr_queue.h
    want libtbb-dev tbb/concurrent_queue.h
    want libconcurrentqueue-dev concurrentqueue/concurrentqueue.h
    want libcuckoo-dev libcuckoo/cuckoohash_map.hh
    want libreaderwriterqueue-dev readerwriterqueue/readerwritercircularbuffer.h
    want libatomic-queue-dev atomic_queue/atomic_queue.h
    want libboost-dev boost/version.hpp
    want librocksdb-dev rocksdb/cache.h
    want liburcu-dev urcu/rculfhash.h
    want libsqlite3-dev sqlite3.h
}

for_target() {
    case $1 in
    check | distcheck) for_all_tests ;;
    check-tsan | check-asan | check-fallbacks | check-pthread-mutex | check-amalgamation) for_unit_tests ;;
    check-routes)
        for_all_tests
        need cmake cmake
        need git git
        need valgrind valgrind
        ;;
    check-releases)
        want pkg-config pkg-config
        want git git
        want libuv1-dev uv.h
        ;;
    check-helgrind | check-drd | check-memcheck | check-planted)
        for_unit_tests
        need valgrind valgrind
        ;;
    check-clang)
        for_unit_tests
        for_peers
        need clang clang
        ;;
    check-relacy)
        need g++ c++
        need relacy-dev relacy/relacy.hpp
        ;;
    check-abi | abi-baseline)
        for_amqp need
        need abigail-tools abidw
        ;;
    check-amqp)
        for_unit_tests
        for_amqp need
        needs_broker=true
        ;;
    install) for_amqp want ;;
    check-mailbox-ext4)
        want e2fsprogs /sbin/mkfs.ext4
        want mount mount
        ;;
    check-mailbox-fuzz)
        need clang clang
        need libclang-rt-dev "$(clang -print-resource-dir 2>/dev/null)/lib/linux/libclang_rt.fuzzer-$(uname -m).a"
        ;;
    check-platforms | check-mailbox-sharing)
        for_unit_tests
        need musl-tools musl-gcc
        need gcc-i686-linux-gnu i686-linux-gnu-gcc
        need libc6-dev-i386-cross /usr/i686-linux-gnu/lib/libc.a
        need gcc-aarch64-linux-gnu aarch64-linux-gnu-gcc
        need libc6-dev-arm64-cross /usr/aarch64-linux-gnu/lib/libc.a
        need qemu-user qemu-aarch64
        ;;
    check-windows)
        need gcc-mingw-w64-x86-64-posix x86_64-w64-mingw32-gcc-posix
        need wine wine
        need wine64 /usr/lib/wine/wine64
        ;;
    coverage)
        for_unit_tests
        need gcovr gcovr
        ;;
    format) need clang-format clang-format ;;
    lint)
        for_all_tests
        for_peers
        need clang-format clang-format
        need clang-tidy clang-tidy
        need mandoc mandoc
        need shellcheck shellcheck
        ;;
    bench | bench-*)
        for_peers
        for_amqp want
        want dict-gcide /usr/share/dictd/gcide.dict.dz
        want python3 python3
        ;;
    esac
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_missing() {
    command -v apt-get >/dev/null || return
    # One unreachable repository fails the update, yet the others may have all that is needed.
    as_root apt-get -qq update || true
    # shellcheck disable=SC2086 # a list of packages
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends $missing >/dev/null
}

install_or_explain() {
    echo "bootstrap: missing:$missing"
    if install_missing; then
        echo "bootstrap: installed them"
    elif [ -n "$required" ]; then
        echo "bootstrap: install these Debian packages, or your system's equivalents, and run again:$missing" >&2
        exit 1
    else
        echo "bootstrap: going on without them; what uses them is skipped" >&2
    fi
}

for_building
for target; do
    for_target "$target"
done
[ -z "$missing" ] || install_or_explain
! $needs_broker || sh "$(dirname "$0")/install-broker.sh"
