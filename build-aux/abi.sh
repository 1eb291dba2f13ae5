#!/bin/sh
# usage: abi.sh SRCDIR check LIBRARY...
#        abi.sh SRCDIR freeze RELEASE LIBRARY...
# `check` compares each shared library with every release of it in build-aux/abi/. `freeze` then records it as
# a new release. A release's baseline never changes: SHA256SUMS lists them all, and nothing here overwrites one.
set -eu
export LC_ALL=C
srcdir=$(cd "$1" && pwd)
baselines=$srcdir/build-aux/abi
action=$2
shift 2

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
    echo "abi: $*" >&2
    exit 1
}

# describe LIBRARY HEADERS OUTPUT
describe() {
    abidw --headers-dir "$2" --drop-private-types --exported-interfaces-only --drop-undefined-syms \
        --no-corpus-path --no-comp-dir-path --no-show-locs --short-locs --no-elf-needed --no-parameter-names \
        --type-id-style hash --out-file "$3" "$1"
    grep -q "architecture='elf-amd-x86_64'" "$3" || fail "the baselines describe x86-64 only"
    grep -q '<function-decl' "$3" || fail "$1 has no types: build it with -g"
}

# is_compatible RELEASED CURRENT: both are descriptions.
is_compatible() {
    awk -f "$baselines/facts.awk" "$1" | sort -u >"$work/released.facts"
    awk -f "$baselines/facts.awk" "$2" | sort -u >"$work/current.facts"
    awk -f "$baselines/compare.awk" "$work/released.facts" "$work/current.facts"
}

# describe_canary OUTPUT SED-SCRIPT: builds the canary library with that edit to all of its files.
describe_canary() {
    mkdir -p "$work/canary"
    for file in canary.c canary.h canary.map; do
        sed "$2" "$baselines/canary/$file" >"$work/canary/$file"
    done
    ${CC:-cc} -g -shared -fPIC -Wl,--version-script="$work/canary/canary.map" -o "$work/canary.so" \
        "$work/canary/canary.c"
    describe "$work/canary.so" "$work/canary" "$1"
}

additions='s|/\* more colours|, CREEL_BLUE = 5 &|
s|/\* more options|long depth; &|
s|/\* more functions|int creel_dry(void) { return 0; } &|
s|/\* more nodes|CREEL_1.1 { global: creel_dry; } CREEL_1.0; &|'

# refuse COMPLAINT SED-SCRIPT: that edit is refused for that reason, even beside the allowed additions.
refuse() {
    describe_canary "$work/changed.abi" "$2
$additions"
    if is_compatible "$work/canary.abi" "$work/changed.abi" >"$work/complaints" ||
        ! grep -q "$1" "$work/complaints"; then
        fail "the check did not complain of '$1' after: $2"
    fi
}

check_canaries() {
    describe_canary "$work/canary.abi" ''
    describe_canary "$work/changed.abi" "$additions"
    grep -q CREEL_BLUE "$work/changed.abi" || fail "the canary's additions did not apply"
    is_compatible "$work/canary.abi" "$work/changed.abi" || fail "the check refused mere additions"

    refuse 'symbol creel_paint is gone' 's/ creel_paint;//'
    refuse 'symbol creel_paint was' 's/ creel_paint;//; s|/\* more nodes|CREEL_2 { global: creel_paint; }; &|'
    refuse 'needs a new version node' 's/creel_origin; creel_paint;/& creel_wet;/; s|/\* more func|int creel_wet; &|'
    refuse 'function creel_paint was' 's/int coats/long coats/'
    refuse 'variable creel_origin was' 's/const creel_point creel_origin/const long creel_origin/'
    refuse 'CREEL_GREEN was' 's/{ CREEL_RED,/& CREEL_AMBER,/'
    refuse 'CREEL_GREY is new, but is not at the end' 's|/\* more colours|, CREEL_GREY = 0 &|'
    refuse 'does not carry its size' 's|/\* more coordinates|int z; &|'
    refuse 'creel_point.x was' 's/int x, y/int y, x/'
    refuse 'creel_options.width was' 's/long width/double width/'
    refuse 'creel_options.notify was' 's/(void \*ctx)/(void *ctx, int event)/'
    refuse 'creel_options.flag is gone' 's/char flag;//'
    refuse 'lies within the released struct' 's/char flag;/& char in_padding;/'
}

check_baselines() {
    (cd "$baselines" && sha256sum ./*.abi | diff SHA256SUMS -) || fail "a released baseline has changed"
    # abidw takes a header for public if one in include/ has the same base name.
    for header in $(find "$srcdir/lib" -name '*.h' | sed 's|.*/||'); do
        [ -z "$(find "$srcdir/include" -name "$header")" ] || fail "lib/ has a $header, as include/ does: rename it"
    done
}

# libcreel-amqp.so is creel-amqp.
name_of() {
    basename "$1" .so | sed 's/^lib//'
}

check_library() {
    name=$(name_of "$1")
    describe "$1" "$srcdir/include" "$work/$name.abi"
    for baseline in "$baselines/$name"-[0-9]*.abi; do
        if [ -f "$baseline" ]; then
            is_compatible "$baseline" "$work/$name.abi" || fail "$1 breaks ${baseline##*/}"
            echo "abi: $1 keeps all of ${baseline##*/}"
        else
            echo "SKIP: $name has no released baseline"
        fi
    done
}

if [ "$action" = freeze ]; then
    release=$1
    shift
    for library; do
        baseline=$(name_of "$library")-$release.abi
        [ ! -e "$baselines/$baseline" ] || fail "$baseline is frozen; a new baseline needs a new version"
    done
fi

check_canaries
check_baselines
for library; do
    check_library "$library"
done

if [ "$action" = freeze ]; then
    for library; do
        cp "$work/$(name_of "$library").abi" "$baselines/$(name_of "$library")-$release.abi"
    done
    (cd "$baselines" && sha256sum ./*.abi >SHA256SUMS)
    echo "abi: froze release $release"
fi
