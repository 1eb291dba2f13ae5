#!/bin/sh
# usage: consumer.sh DESTDIR
# Builds and runs a program outside the checkout, against the library installed under DESTDIR.
# shellcheck source=tests/package/common.sh
. "${srcdir:?}/tests/package/common.sh"
stage=$1

require_works() {
    [ "$("$@")" = "creel $VERSION: 42" ] || fail "$* printed something else"
    echo "ok: $*"
}

# shellcheck disable=SC2046 # pkg-config prints a list of flags
by_pkg_config() {
    [ "$(creel_flags "$stage" --modversion)" = "$VERSION" ] || fail "creel.pc has another version"
    if [ -f "$stage$libdir/libcreel.so" ]; then
        $CC main.c -o shared $(creel_flags "$stage" --cflags --libs)
        needed_libraries shared | grep -q '^libcreel\.so\.[0-9]*$' || fail "not linked by the library's soname"
        require_works env LD_LIBRARY_PATH="$stage$libdir" ./shared
    fi
    if [ -f "$stage$libdir/libcreel.a" ]; then
        $CC -static main.c -o static $(creel_flags "$stage" --static --cflags --libs)
        require_works ./static
    fi
}

# It needs the system's .pc files as well, so the staged folders are named by hand.
amqp_by_pkg_config() {
    flags=$(PKG_CONFIG_PATH="$stage$libdir/pkgconfig" "$PKG_CONFIG" --cflags --libs creel-amqp)
    # shellcheck disable=SC2086 # a list of flags
    $CC amqp.c -o amqp -I"$stage$includedir" -L"$stage$libdir" $flags
    LD_LIBRARY_PATH="$stage$libdir" ./amqp || fail "the program for libcreel-amqp failed"
}

configure_wanting() {
    cmake -S . -B build -Dcreel_DIR="$stage$libdir/cmake/creel" -DWANTED="$1" -DWITH_AMQP="$with_amqp" >cmake.log 2>&1
}

by_cmake() {
    major=${VERSION%%.*}
    configure_wanting "$major" || fail "cmake: $(cat cmake.log)"
    MAKEFLAGS='' cmake --build build
    require_works build/consumer
    ! $with_amqp || LD_LIBRARY_PATH="$stage$libdir" build/amqp || fail "the program for creel::amqp failed"
    for wanted in "$major.999" "$((major + 1))" "$((major - 1)).1"; do
        if configure_wanting "$wanted"; then
            fail "version $VERSION was offered for $wanted"
        fi
    done
}

cp "$srcdir"/tests/package/consumer/* "$work"
cd "$work" || exit
with_amqp=false
[ ! -f "$stage$libdir/libcreel-amqp.so" ] || with_amqp=true
by_pkg_config
! $with_amqp || amqp_by_pkg_config
if command -v cmake >/dev/null; then
    by_cmake
else
    echo "SKIP: no cmake"
fi
