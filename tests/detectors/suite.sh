#!/bin/sh
# usage: suite.sh DETECTOR PROGRAM...
# Shows on the canary that the detector works, then runs the unit tests under it.
# shellcheck source=tests/detectors/detector.sh
. "${srcdir:?}/tests/detectors/detector.sh"
[ $# -gt 0 ] || fail "no unit tests"

# canary CASE REPORT
canary() (
    export CK_RUN_CASE="$1"
    require_caught "the canary's $1" "$2" "$builddir/tests/detectors/canary"
)

case $detector in
memcheck)
    canary use_after_free 'Invalid read'
    canary leak 'definitely lost'
    ;;
asan)
    canary use_after_free 'heap-use-after-free'
    canary leak 'detected memory leaks'
    canary overflow 'signed integer overflow'
    ;;
*) canary race "$race_report" ;;
esac

status=0
for program; do
    (require_clean "./$program") || status=1
done
exit $status
