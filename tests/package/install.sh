#!/bin/sh
# An installation works away from its prefix, and uninstall leaves nothing of it.
# shellcheck source=tests/package/common.sh
. "${srcdir:?}/tests/package/common.sh"
skip_if_instrumented

make_staged install "$work/stage"
unbuilt=amqp.h
! has_amqp || unbuilt=nothing
diff -r -x "$unbuilt" "$srcdir/include" "$work/stage$includedir" ||
    fail "the installed headers differ from include/"
sh "$srcdir/tests/package/consumer.sh" "$work/stage"

make_staged uninstall "$work/stage"
# The prefix may itself be in a folder called creel.
left=$(find "$work/stage" ! -type d -o -path '*/include/creel' -o -path '*/cmake/creel' -o -path '*/share/creel')
[ -z "$left" ] || fail "uninstall left $left"
