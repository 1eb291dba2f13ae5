# shellcheck shell=sh
# Sourced by the tests of the installed package. Gives them $work, a directory outside the checkout.
set -eu
: "${srcdir:?}" "${builddir:?}" "${libdir:?}" "${includedir:?}"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
    echo "FAIL: $*" >&2
    exit 1
}

skip() {
    echo "SKIP: $*" >&2
    exit 77
}

# make_staged TARGET DESTDIR. The calling make's job server does not reach a test.
make_staged() {
    MAKEFLAGS='' make -C "$builddir" "$1" DESTDIR="$2" >"$work/make.log" 2>&1 ||
        fail "make $1: $(cat "$work/make.log")"
}

# creel_flags DESTDIR OPTION...: asks pkg-config about that installation alone.
creel_flags() (
    export PKG_CONFIG_SYSROOT_DIR="$1" PKG_CONFIG_LIBDIR="$1$libdir/pkgconfig" PKG_CONFIG_PATH=''
    shift
    "$PKG_CONFIG" "$@" creel
)

# require_works COMMAND...: it runs consumer/main.c.
require_works() {
    [ "$("$@")" = "creel $VERSION: 42" ] || fail "$* printed something else"
    echo "ok: $*"
}

has_amqp() {
    [ -f "$builddir/lib/libcreel-amqp.la" ]
}

needed_libraries() {
    readelf -d "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'
}

skip_if_instrumented() {
    case "$CFLAGS $LDFLAGS" in
    *-fsanitize* | *--coverage*) skip "an instrumented library has other symbols and needs" ;;
    esac
}
