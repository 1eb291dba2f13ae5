#!/bin/sh
# No command loses a message when it is killed, as it is here before each of its system calls in turn.
# tests/mailbox/steps.c kills the library between those.
# shellcheck disable=SC2016 # the commands given to `work` expand their own variables
# shellcheck source=tests/tool/common.sh
. "${srcdir:?}/tests/tool/common.sh"

can_trace || skip "nothing can be traced here"

bodies() {
    for file; do
        [ ! -f "$file" ] || creel-mailbox list "$file" || echo "$file cannot be listed"
    done | cut -f 6 | sort -u | xargs
}

# at_each_call VERIFY COMMAND...: runs it on copies of the mailboxes in `start`.
at_each_call() {
    verify=$1
    shift
    call=$first_call
    while :; do
        rm -rf try && cp -R start try && cd try
        status=0
        at-call "$call" 'kill -9 $PID' "$@" >../out 2>../err || status=$?
        [ $status = 137 ] || [ $status = 99 ] || fail "$* gave $status at call $call: $(cat ../err)"
        $verify || fail "$* was killed at call $call, and left: $(ls) $(bodies ./*)"
        cd ..
        [ $status = 137 ] || break
        call=$((call + 1))
    done
    [ "$call" -gt $((first_call + 20)) ] || fail "$* made only $call calls"
    echo "$*: killed at each of $((call - first_call)) calls"
}

mkdir start
creel-mailbox create start/from --capacity 1K --max-taken 8
creel-mailbox create start/to --capacity 256 --max-taken 8
creel-mailbox put start/from a b c
creel-mailbox list start/from >listed

# There is room for only two of the three.
are_in_either() {
    [ "$(bodies from to)" = 'a b c' ]
}
at_each_call are_in_either creel-mailbox move from to -t 0
[ "$(bodies try/to)" = 'a b' ] || fail "move moved: $(bodies try/to)"

is_unchanged() {
    creel-mailbox list from | cmp - ../listed && [ "$(creel-mailbox get from -a -t 0 | xargs)" = 'a b c' ]
}
at_each_call is_unchanged creel-mailbox resize from --capacity 2K
has try/from capacity=2048

is_whole_or_absent() {
    cmp from ../start/from && { [ ! -e saved ] || creel-mailbox list saved | cmp - ../listed; }
}
at_each_call is_whole_or_absent creel-mailbox salvage from saved
has try/saved waiting=3

are_kept_or_set_aside() {
    [ "$(bodies from from.dead)" = 'a b c' ]
}
at_each_call are_kept_or_set_aside creel-mailbox work from -n 1 --max-deliveries 1 -- false
has try/from.dead waiting=1
