#!/bin/sh
# A message that `get` writes is done only once it has arrived.
# shellcheck source=tests/tool/common.sh
. "${srcdir:?}/tests/tool/common.sh"

for command in 'creel-mailbox get box -a -t 0 >/dev/full' 'creel-mailbox get box >&-' \
    'creel-mailbox get box <&- >&- 2>&-' 'ulimit -f 0 && creel-mailbox get box -a -t 0 >limited 2>&-'; do
    fresh 1 2 3
    exits 1 sh -c "$command"
    lists 'waiting 0 1' 'waiting 0 2' 'waiting 0 3'
done
exits 0 creel-mailbox get box
prints '1\n'
exits 3 creel-mailbox get box -n 3 -t 0
prints '2\n3\n'

# A message that would read as two is refused, at no cost to it or to those behind it.
fresh before
printf 'a\0\n' | creel-mailbox put -w box
creel-mailbox put box after
exits 13 creel-mailbox get box -a -t 0
prints 'before\n'
lists 'waiting 0 a\x00\x0a' 'waiting 0 after'
fresh
printf 'a\0\n' | creel-mailbox put -w box
exits 13 creel-mailbox get box --null
exits 0 creel-mailbox get box --whole
prints 'a\0\n'

is_taken() {
    creel-mailbox list box | cut -f 2,6 | grep -q "^taken.$1\$"
}

# A reader takes one line, and leaves once the next is on its way.
mkfifo pipe
fresh 1 2 3
start sh -c 'exec creel-mailbox get box -a -t 0 >pipe'
{ read -r _ && await is_taken 2; } <pipe
ends 1
says 'Broken pipe'
lists 'waiting 0 2' 'waiting 0 3'

# The same through a socket.
fresh 1 2 3
exits 1 over-socket 2 creel-mailbox get box -a -t 0
prints '1\n'
lists 'waiting 0 2' 'waiting 0 3'
exits 0 over-socket 4 creel-mailbox get box -a -t 0
prints '2\n3\n'

# A network socket acknowledges bytes that nobody has read. This one is bound to nothing.
fresh 1
exits 11 over-socket network creel-mailbox get box
lists 'waiting 0 1'

# Messages that wait behind the limit on those that rest are not an empty mailbox.
rm box
creel-mailbox create box --capacity 1K --max-message 20 --max-taken 1
creel-mailbox put box bad good
start creel-mailbox work box --backoff 1000 -- false
await is_resting
kill $worker
ends 143
exits 3 creel-mailbox get box -a -t 0
says 'max-taken'

# A signal ends the wait for a reader. A message that does not fit in the pipe is written to its end first.
rm box
creel-mailbox create box --capacity 1M --max-message 300K
for size in 1 300000; do
    head -c $size /dev/zero | tr '\0' x >body
    creel-mailbox put -w box <body
    start sh -c 'exec creel-mailbox get -w box >pipe'
    exec 3<pipe
    await is_taken 'x*'
    [ $size = 1 ] || head -c 1 <&3 >part
    kill $worker
    [ $size = 1 ] || head -c $((size - 2)) <&3 >>part
    ends 143
    [ $size = 1 ] || cat part - <&3 | cmp - body
    exec 3<&-
    [ "$(creel-mailbox list box | cut -f 2,3 | xargs)" = 'waiting 0' ] || fail "$(creel-mailbox list box)"
    creel-mailbox get -w box | cmp - body
done

# Two getters share a pipe.
seq 2000 | creel-mailbox put box
{ creel-mailbox get box -a -t 0 & creel-mailbox get box -a -t 0 && wait $!; } | sort -n >all
seq 2000 | cmp - all
has box waiting=0 taken=0
