#!/bin/sh
# The command line of creel-mailbox(1), and create, list, move, seal and join.
# shellcheck disable=SC2016 # the commands given to `work` expand their own variables
# shellcheck source=tests/tool/common.sh
. "${srcdir:?}/tests/tool/common.sh"

exits 0 creel-mailbox --help
exits 0 creel-mailbox put --version
for words in '' 'frob box' get 'get box more' 'work box' 'work box xargs -n 1' 'work box grep -V' \
    'get box -t soon' 'get box -n 0' 'get box --capacity 1' 'get box --prefetch 1' 'create box --capacity 1X' \
    'get box -w -a' 'get box --nonsense' 'create box --permissions 400' 'move box' 'salvage a b c' 'resize box' \
    'work box --backoff -1 -- true' 'work box --backoff 1e30 -- true'; do
    # shellcheck disable=SC2086 # a list of words
    exits 2 creel-mailbox $words
done
exits 5 creel-mailbox get "$(printf 'ab\033sent')"
says 'ab\x1bsent'
exits 7 creel-mailbox create box --capacity 65G
for command in seal join check list 'resize --capacity 1K' 'salvage from'; do
    # shellcheck disable=SC2086 # a list of words
    exits 11 creel-mailbox --broker $command queue
done

# A URL in the wrong place is neither shown nor stored. None of these gets as far as connecting.
url="amqp://user:s3c'r et@127.0.0.1:1"
fresh
for words in '' stats 'put box' 'put box hello' 'move box' 'stats box' 'get box -t' 'get box -n' 'stats box --url-file' \
    'work box --dead' 'work box --' 'create box --capacity'; do
    # shellcheck disable=SC2086 # a list of words
    if creel-mailbox $words "$url" >out 2>&1 || grep -q -e s3c -e et@ out; then
        fail "creel-mailbox $words URL said: $(cat out)"
    fi
done
has box put=0

# A mailbox that exists is kept only if it is what was asked for.
exits 6 creel-mailbox create box
exits 0 creel-mailbox create box --exist-ok
exits 0 creel-mailbox create box --exist-ok --capacity 1000 --max-message 20 --max-taken 1024 --permissions 660
for option in --capacity=2K --capacity=896 --max-message=21 --max-taken=3; do
    exits 6 creel-mailbox create box --exist-ok $option
    says "${option%=*}"
done
chmod 644 box
exits 6 creel-mailbox create box --exist-ok --permissions 600
has box capacity=1024 max_message=20 max_taken=1024 sealed=0
exits 0 creel-mailbox create new --exist-ok --capacity 1000

fresh 1
exits 3 creel-mailbox join box -t 0
holds '1\0'
exits 0 creel-mailbox join box
exits 0 creel-mailbox seal box
exits 4 creel-mailbox put box late
exits 4 creel-mailbox get box

# A list has one line for each message, and nothing in a body can act on a terminal or add a column.
rm box
creel-mailbox create box --capacity 4K
printf 'a\tb\n\033[2J\\\0' | creel-mailbox put -w box
printf 'é\302\233\233\342\200\256\300\257\342\202' | creel-mailbox put -w box
creel-mailbox put box "$(seq -s '' 100)"
exits 0 creel-mailbox list box
printf '%s\twaiting\t0\t0\t%s\t%s\n' 1 10 'a\x09b\x0a\x1b[2J\x5c\x00' \
    2 12 'é\xc2\x9b\x9b\xe2\x80\xae\xc0\xaf\xe2\x82' 3 192 "$(seq -s '' 44)4" | diff - out
exits 1 sh -c 'creel-mailbox list box >/dev/full'
fresh held other
exits 0 creel-mailbox work box -n 1 -- sh -c 'creel-mailbox list box >seen; echo $PPID'
[ "$(head -n 1 seen)" = "$(printf '1\ttaken\t1\t%s\t4\theld' "$(cat out)")" ] || fail "listed $(cat seen)"

# Messages move unchanged and in order, and those that cannot move stay as they were.
rm box
creel-mailbox create box --capacity 64K
creel-mailbox create other --capacity 64K
printf 'a\n\0\0' >in
seq 200 | tr '\n' '\0' >>in
creel-mailbox put -0 box <in
exits 2 creel-mailbox move box ./box
exits 5 creel-mailbox move box absent
exits 0 creel-mailbox move box other
has box waiting=0 taken=0
creel-mailbox get -0 -a -t 0 other | cmp - in
fresh
creel-mailbox put other 1 2 3 4 5 6 7 8 9 'longer than twenty bytes' last
exits 3 creel-mailbox move other box -t 0
holds '1\0002\0003\0004\0005\0006\0007\0008\0'
exits 7 creel-mailbox move other box
holds '9\0'
creel-mailbox seal box
creel-mailbox get other >/dev/null
exits 4 creel-mailbox move other box
[ "$(creel-mailbox list other | cut -f 3,6 | xargs)" = '0 last' ] || fail "left: $(creel-mailbox list other)"

# While it waits for room, a move holds one message, so a kill costs no other a delivery.
rm other
creel-mailbox create other --capacity 1K --max-message 20
seq 8 | creel-mailbox put other
fresh a b c
start creel-mailbox move box other
holds_one() { [ "$(creel-mailbox list box | cut -f 2,3 | xargs)" = 'taken 1 waiting 0 waiting 0' ]; }
await holds_one
kill $worker
ends 143
rm other
creel-mailbox create other --capacity 1K --max-message 20
creel-mailbox put other last

# A message that rests is not moved, and that is no success.
fresh rests moves
start creel-mailbox work -n 1 --backoff 1000 box -- false
await is_resting
kill $worker
ends 143
exits 3 creel-mailbox move box other
says resting
lists 'resting 1 rests'
has other waiting=2
