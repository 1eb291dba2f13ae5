#!/bin/sh
# usage: consumer.sh DESTDIR
# Builds and runs a program outside the checkout, against the library installed under DESTDIR.
# shellcheck source=tests/package/common.sh
. "${srcdir:?}/tests/package/common.sh"
stage=$1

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

# configure_wanting VERSION [COMPONENTS]
configure_wanting() {
    cmake -S . -B build -Dcreel_DIR="$stage$libdir/cmake/creel" -DWANTED="$1" -DCOMPONENTS="${2-}" >cmake.log 2>&1
}

# The program has to run on nothing but what CMake shipped with it.
require_bundle_works() {
    cmake --install build --prefix shipped >cmake.log
    $CC main.c -o bundled -I"$stage$includedir" "$stage$libdir/libcreel.so" -pthread
    require_works env LD_LIBRARY_PATH="$work/shipped/bundle" ./bundled
}

by_cmake() {
    major=${VERSION%%.*}
    components=creel
    [ ! -f "$stage$libdir/libcreel.a" ] || components="$components;static"
    ! $with_amqp || components="$components;amqp"
    configure_wanting "$major" "$components" || fail "cmake: $(cat cmake.log)"
    MAKEFLAGS='' cmake --build build
    require_works build/consumer
    [ ! -f "$stage$libdir/libcreel.so" ] || require_bundle_works
    if [ -f "$stage$libdir/libcreel.a" ]; then
        ! needed_libraries build/static | grep libcreel || fail "creel::static links the shared library"
        require_works build/static
    fi
    ! $with_amqp || LD_LIBRARY_PATH="$stage$libdir" build/amqp || fail "the program for creel::amqp failed"
    ! configure_wanting "$major" basket || fail "an unknown component was accepted"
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
