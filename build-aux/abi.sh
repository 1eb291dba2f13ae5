#!/bin/sh
# usage: abi.sh check|write SRCDIR LIBRARY
# Compares the shared library's interface with the baseline, or rewrites the baseline.
set -eu
action=$1
srcdir=$2
library=$3
baseline=$srcdir/build-aux/abi/creel-1.0.abi

fail() {
    echo "abi: $*" >&2
    exit 1
}

# Even a change that abidiff calls harmless must reach the baseline, to be protected from then on.
matches_baseline() {
    abidiff --harmless "$baseline" "$1"
}

abidw --headers-dir "$srcdir/include" --drop-private-types --exported-interfaces-only --drop-undefined-syms \
    --no-corpus-path --no-comp-dir-path --no-show-locs --short-locs --no-elf-needed --no-parameter-names \
    --type-id-style hash --out-file current.abi "$library"
grep -q "architecture='elf-amd-x86_64'" current.abi || fail "the baseline describes x86-64 only"
grep -q "name='creel_queue_options' size-in-bits" current.abi || fail "$library has no types: build it with -g"
# abidw takes a header for public if one in include/ has the same base name.
for header in $(find "$srcdir/lib" -name '*.h' | sed 's|.*/||'); do
    [ -z "$(find "$srcdir/include" -name "$header")" ] || fail "lib/ has a $header, as include/ does: rename it"
done

if [ "$action" = write ]; then
    cp current.abi "$baseline"
    exit
fi

matches_baseline current.abi || fail "the interface has changed; if it only grew, run 'make abi-baseline'"

sed "s/name='creel_queue_options' size-in-bits='/&1/" current.abi >canary.abi
if matches_baseline canary.abi >/dev/null; then
    fail "abidiff did not notice a struct of another size"
fi
echo "abi: unchanged"
