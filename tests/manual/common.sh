# shellcheck shell=sh
# What the manual's tests share. Each runs in a scratch folder, and reports every fault before it ends.
set -eu
: "${srcdir:?}" "${builddir:?}"
export LC_ALL=C

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
failures=0

fail() {
    printf 'FAIL: %s\n' "$*"
    failures=$((failures + 1))
}

finish() {
    exit $((failures > 0))
}

# require PROGRAM: skips the test without it.
require() {
    command -v "$1" >/dev/null || {
        echo "SKIP: $1 is not installed"
        exit 77
    }
}

# Prints "NAME PAGE" for each name in section 3.
documented_names() {
    awk -f "$srcdir/man/names.awk" "$srcdir"/man/*.3
}

has_amqp() {
    [ -f "$builddir/lib/libcreel-amqp.la" ]
}
