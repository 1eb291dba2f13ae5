#!/bin/sh
# bootstrap installs what its targets lack and no more. It runs here on a PATH of mocks, which log their calls.
# shellcheck source=tests/package/common.sh
. "${srcdir:?}/tests/package/common.sh"

# mock PATH [COMMAND]
mock() {
    printf '#!/bin/sh\necho "%s $*" >>"%s/calls"\n%s\n' "${1##*/}" "$work" "${2-}" >"$work/$1"
    chmod +x "$work/$1"
}

bootstrap() {
    : >"$work/calls"
    (cd "$work" && env -i PATH="$work/bin" sh tree/bootstrap "$@") >"$work/output" 2>&1
}

# require_line FILE PATTERN
require_line() {
    grep -q -- "$2" "$work/$1" || fail "no '$2' in: $(cat "$work/$1")"
}

refuse_line() {
    if grep -- "$2" "$work/$1"; then
        fail "'$2' was not expected"
    fi
}

mkdir -p "$work/bin" "$work/tree/build-aux"
cp "$srcdir/bootstrap" "$work/tree"
cp "$srcdir/build-aux/install-tools.sh" "$work/tree/build-aux"
for tool in cat dirname env getconf grep mkdir sh; do
    ln -s "$(command -v "$tool")" "$work/bin"
done
mock bin/cc 'grep -q stdio.h'
mock bin/make
mock bin/valgrind
mock bin/autoreconf
mock tree/configure

echo "Without apt-get, it says what to install and stops."
bootstrap demo && fail "went on without automake"
require_line output 'run again: automake libtool$'
refuse_line calls '^make'

echo "Root installs without sudo, and demo needs no test tool."
mock bin/id 'echo 0'
mock bin/apt-get
mock bin/sudo '"$@"'
bootstrap demo FILES='book.txt /other.txt'
require_line calls '^apt-get .*recommends automake libtool$'
refuse_line calls '^sudo'
require_line calls '^autoreconf'
require_line calls '^configure'
require_line calls '^make .* demo FILES=/.*/book.txt /other.txt'

echo "Others go through sudo. Check is for check, and the peers are for bench."
mock bin/id 'echo 1000'
bootstrap check
require_line calls '^sudo .*apt-get .*install .* check'
refuse_line calls 'rocksdb'
bootstrap bench
require_line calls '^sudo .*apt-get .*install .* librocksdb-dev'
refuse_line calls 'install .* check'

echo "Targets take turns, and each gets every variable."
bootstrap all V=1 demo
require_line calls '^make .*[0-9] all V=1$'
require_line calls '^make .*[0-9] demo V=1$'

echo "A failed installation stops it, unless the packages are optional."
mock bin/automake
mock bin/libtoolize
mock bin/apt-get 'exit 100'
bootstrap check && fail "went on without Check"
bootstrap bench
require_line calls '^make .* bench'

echo "With nothing missing it installs nothing, and make's failure is its own."
mock bin/make 'exit 2'
bootstrap && fail "hid a failure of make"
require_line calls '^make'
refuse_line calls 'apt-get'
