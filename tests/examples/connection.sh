#!/bin/sh
# Each watcher of the connection sees every change, however brief.
# shellcheck source=tests/examples/common.sh
. "${srcdir:?}/tests/examples/common.sh"

run 0 connection dial drop dial answer drop dial answer hangup finish
expect_lines 'idle -> connecting' 'connecting -> idle' 'idle -> connecting' 'connecting -> connected' \
    'connected -> idle' 'idle -> connecting' 'connecting -> connected' 'connected -> closing' \
    'closing -> closed' 'sessions: 2; closed cleanly'

run 1 connection dial hangup answer
expect_lines 'idle -> connecting' 'connecting -> connected' 'sessions: 1; never closed'
expect_error 'hangup: no such event in the current state'

# shellcheck disable=SC2046 # one argument for each word
run 0 connection $(yes 'dial answer drop' | head -n 1000)
[ "$(tail -n 1 "$work/out")" = 'sessions: 1000; never closed' ] || fail "$(tail -n 1 "$work/out")"

expect_write_error connection dial
run 2 connection
expect_error 'usage: connection'
