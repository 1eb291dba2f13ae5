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

configure_wanting() {
    cmake -S . -B build -Dcreel_DIR="$stage$libdir/cmake/creel" -DWANTED="$1" >cmake.log 2>&1
}

by_cmake() {
    major=${VERSION%%.*}
    configure_wanting "$major" || fail "cmake: $(cat cmake.log)"
    MAKEFLAGS='' cmake --build build
    require_works build/consumer
    for wanted in "$major.999" "$((major + 1))" "$((major - 1)).1"; do
        if configure_wanting "$wanted"; then
            fail "version $VERSION was offered for $wanted"
        fi
    done
}

cp "$srcdir"/tests/package/consumer/* "$work"
cd "$work" || exit
by_pkg_config
if command -v cmake >/dev/null; then
    by_cmake
else
    echo "SKIP: no cmake"
fi
