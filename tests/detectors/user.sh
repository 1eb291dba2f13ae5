#!/bin/sh
# usage: user.sh DETECTOR
# A user's program, on the installed and uninstrumented library, is clean until it has a race of its own.
# shellcheck source=tests/detectors/detector.sh
. "${srcdir:?}/tests/detectors/detector.sh"

case $detector in
tsan) sanitize=-fsanitize=thread ;;
asan) sanitize=-fsanitize=address ;;
*) sanitize= ;;
esac

make_staged install "$work/stage"
# shellcheck disable=SC2046 # pkg-config prints a list of flags
$CC -O1 -gdwarf-4 $sanitize "$srcdir/tests/detectors/user.c" -o "$work/user" \
    $(creel_flags "$work/stage" --cflags --libs)
export LD_LIBRARY_PATH="$work/stage$libdir"

require_clean "$work/user"
if detects_races; then
    for mistake in fifo lifo priority delayed box; do
        require_caught "the user's race ($mistake)" "$race_report" "$work/user" "$mistake"
    done
fi
