#!/bin/sh
# The session server lists names in order, repeats an equal message, and ends a session once.
# shellcheck source=tests/examples/common.sh
. "${srcdir:?}/tests/examples/common.sh"

printf '%s\r\n' 'login bea' 'login al' '' 'login bo' 'say al hi' 'say al hi' 'who b' 'logout al' 'logout bea' >"$work/in"
printf 'logout bo' >>"$work/in"
run 0 sessions -i 3600000 <"$work/in"
expect_lines 'bea logged in' 'al logged in' 'bo logged in' 'al: hi' 'al: hi' 'bea is here' 'bo is here' \
    'al logged out' 'bea logged out' 'bo logged out'

printf '%s\n' 'login al' 'login al' 'say bo hi' 'logout al' 'logout al' >"$work/in"
run 1 sessions -i 3600000 <"$work/in"
expect_lines 'al logged in' 'al logged out'
expect_error 'al: is logged in already'
expect_error 'bo: is not logged in'

# A message puts its session's end off, behind that of one that has been silent since.
printf '%s\n' 'login al' 'login bo' 'say al hi' >"$work/in"
run 0 sessions -i 2000 <"$work/in"
expect_lines 'al logged in' 'bo logged in' 'al: hi' 'bo timed out' 'al timed out'

run 2 sessions extra
expect_error 'usage: sessions'
