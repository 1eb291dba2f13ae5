#!/bin/sh
# Input is put as it was meant, or it is refused with the cause.
# shellcheck disable=SC2119 # `fresh` makes an empty mailbox here
# shellcheck source=tests/tool/common.sh
. "${srcdir:?}/tests/tool/common.sh"

# given FORMAT STATUS OPTION...: puts that input into a new mailbox, from a pipe and then from a file.
given() {
    # shellcheck disable=SC2059 # the argument is a format
    printf "$1" >in
    wanted=$2
    shift 2
    fresh
    exits "$wanted" sh -c 'cat in | creel-mailbox put box "$@"' sh "$@"
    creel-mailbox list box >from-pipe
    fresh
    exits "$wanted" creel-mailbox put box "$@" <in
    creel-mailbox list box | cmp - from-pipe
}

mark='\357\273\277'
for input in 'a\nb c\n' 'a\r\nb c\r\n' 'a\nb c' '\n\na\n \t\r\nb c\n\n ' "${mark}a\nb c\r" \
    "${mark}a\r\n$mark\r\n$mark${mark}b c\r\n"; do
    given "$input" 0
    holds 'a\0b c\0'
done

# UTF-16 of either order, with no NUL or with one only after what looks like a line; and other faults.
for input in '\377\376a\0\n\0' '\377\376\034N\254N' '\376\377N\034N\254' '\nNwm\n\0' 'a\n\377\376\034N'; do
    given "$input" 13
    says UTF-16
    has box put=0
done
given 'a\nb\rc\n' 13
says 'line 2 has a carriage return'
says 'stopped at line 1; messages put before it: 0'
given "a${mark}b\n" 13
says 'byte order mark'
fresh
{ echo first && yes '' | head -n 600000 && printf 'a\0'; } >in
exits 13 creel-mailbox put box <in
says 'line 600002'
has box put=0

given 'a\r\n\0\0b' 0 --null
holds 'a\r\n\0\0b\0'
given '\377\376a\0\n' 0 --whole
exits 0 creel-mailbox get box --whole
prints '\377\376a\0\n'
given '12345678901234567890\r\n\n123456789012345678901\nc\n' 7
says 'stopped at line 3; messages put before it: 1'
exits 7 creel-mailbox put box --whole </dev/zero
exits 7 sh -c "yes '$(printf '\357\273\277')' | tr -d '\n' | creel-mailbox put box"
given '1\n2\n3\n4\n5\n6\n7\n8\n9\n' 3 --timeout 0.01
says 'stopped at line 9'
exits 1 sh -c 'creel-mailbox put box <&-'

# A message that looks like an option is never dropped in silence.
fresh
for words in -h 'a -h' 'a --version' 'a -V b' 'a -t5' 'a --skip-sync' 'a --any-owner b' 'a --timeout=5' 'a -0'; do
    # shellcheck disable=SC2086 # a list of words
    exits 2 creel-mailbox put box $words </dev/null
done
creel-mailbox put --skip-sync box a -t 5
creel-mailbox put box -- -h --version
holds 'a\0-h\0--version\0'

# A slow writer's lines do not wait for more, and do not go into a file that has been removed.
mkfifo lines
for option in -t60 --skip-sync; do
    fresh
    start sh -c "exec creel-mailbox put $option box <lines"
    exec 3>lines
    echo early >&3
    exits 0 creel-mailbox get box -t 60
    rm box
    echo late >&3
    exec 3>&-
    ends 1
    says 'deleted or replaced'
    says 'stopped at line 2'
done

# Many reads, and many waits for room.
rm -f box
creel-mailbox create box --capacity 64K
seq -f '%030g' 20000 >in
creel-mailbox get box --all >all &
creel-mailbox put box <in
creel-mailbox seal box
wait $!
cmp in all

# Lines that are read together share a sync: 1000 of them take fewer than 300 system calls in all.
can_trace || skip "the count of put's system calls: nothing can be traced here"
creel-mailbox create large
seq 1000 >in
exits 99 at-call $((first_call + 300)) : creel-mailbox put large <in
has large waiting=1000
