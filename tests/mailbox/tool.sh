#!/bin/sh
# Each command of creel-mailbox(1), and each exit status that a file can give.
# shellcheck disable=SC2016 # the commands given to `work` expand their own variables
# shellcheck source=tests/mailbox/common.sh
. "${srcdir:?}/tests/mailbox/common.sh"

fresh() {
    rm -f box box.dead
    creel-mailbox create box --capacity 1K --max-message 20
}

# given FORMAT STATUS OPTION...: puts that input into a new mailbox.
given() {
    fresh
    # shellcheck disable=SC2059 # the argument is a format
    printf "$1" >in
    expected=$2
    shift 2
    exits "$expected" creel-mailbox put box "$@" <in
}

holds() {
    exits 0 creel-mailbox get -0 --all -t 0 "${2:-box}"
    prints "$1"
}

exits 0 creel-mailbox --help
for words in '' 'frob box' get 'get box more' 'work box' 'work box xargs -n 1' 'get box -t soon' \
    'get box -n 0' 'get box --capacity 1' \
    'create box --capacity 1X' 'get box -w -a' 'get box --nonsense' 'create box --permissions 400'; do
    # shellcheck disable=SC2086 # a list of words
    exits 2 creel-mailbox $words
done
exits 5 creel-mailbox get "$(printf 'ab\033sent')"
says 'ab\x1bsent'
exits 7 creel-mailbox create box --capacity 65G
fresh
exits 6 creel-mailbox create box
exits 0 creel-mailbox create box --exist-ok
has box capacity=1024 max_message=20 sealed=0

# Input, as people save it.
for input in 'a\nb c\n' 'a\r\nb c\r\n' 'a\nb c' '\n\na\n\r\nb c\n\n' '\357\273\277a\nb c\r'; do
    given "$input" 0
    holds 'a\0b c\0'
done
given '\377\376a\0\n\0' 13
says UTF-16
given 'a\nb\rc\n' 13
says 'line 2 has a carriage return'
given 'a\r\n\0\0b' 0 --null
holds 'a\r\n\0\0b\0'
given 'a\0\n' 0 --whole
exits 13 creel-mailbox get box
exits 13 creel-mailbox get box --null
exits 0 creel-mailbox get box --whole
prints 'a\0\n'
given '12345678901234567890\r\n\n123456789012345678901\nc\n' 7
says 'stopped at line 3; messages put before it: 1'
exits 7 creel-mailbox put box --whole </dev/zero
given '1\n2\n3\n4\n5\n6\n7\n8\n9\n' 3 --timeout 0.01
says 'stopped at line 9'

# A message is done only once it is written.
exits 1 sh -c 'creel-mailbox get box >/dev/full'
exits 1 sh -c 'creel-mailbox get box >&-'
exits 0 creel-mailbox get box
prints '1\n'
exits 3 creel-mailbox join box -t 0
exits 3 creel-mailbox get box -n 8 -t 0
prints '2\n3\n4\n5\n6\n7\n8\n'
exits 0 creel-mailbox join box
exits 0 creel-mailbox seal box
exits 4 creel-mailbox put box late
exits 4 creel-mailbox get box

# Many reads, and many waits for room.
fresh
seq 30000 >in
creel-mailbox get box --all >all &
creel-mailbox put box <in
creel-mailbox seal box
wait $!
cmp in all

# The message is the command's input, and no shell sees it.
fresh
creel-mailbox put box -- '$(touch x); -n' ''
exits 127 creel-mailbox work box -- ./absent
exits 127 creel-mailbox work box -- absent-from-the-path
exits 127 creel-mailbox work box -- /  # which is found, and so uses a delivery
exits 0 creel-mailbox work box -n 2 -- sh -c 'cat; echo " $CREEL_MESSAGE_ID $CREEL_MESSAGE_DELIVERIES"'
prints '$(touch x); -n 1 2\n 2 1\n'

# Poison is set aside, whether it fails its commands or kills its workers.
fresh
creel-mailbox put box bad good
exits 14 creel-mailbox work box -t 0 --max-deliveries 3 -- sh -c 'echo run; grep -q good'
prints 'run\nrun\nrun\nrun\n'
creel-mailbox put box deadly
exits 137 creel-mailbox work box -- sh -c 'kill -9 $PPID'
exits 14 creel-mailbox work box -t 0 --max-deliveries 1 -- true
holds 'bad\0deadly\0' box.dead
creel-mailbox put box kept
creel-mailbox seal box.dead
exits 4 creel-mailbox work box -t 0 -- false
exits 2 creel-mailbox work box -t 0 --dead box -- false
holds 'kept\0'

# SIGTERM lets the running command finish, and it counts.
fresh
creel-mailbox put box first
exits 143 creel-mailbox work box -- sh -c 'kill $PPID'
has box done=1

# Bad files.
# spoil FILE OFFSET
spoil() {
    cp box "$1"
    printf Z | dd of="$1" bs=1 seek="$2" conv=notrunc 2>/dev/null
}
fresh
creel-mailbox put box needle second
echo 'some text' >text
head -c 2000 box >short
spoil broken 256
for pair in 9:text 10:short 8:broken; do
    cp "${pair#*:}" before
    exits "${pair%:*}" creel-mailbox put "${pair#*:}" message
    cmp before "${pair#*:}"
done
cp "$srcdir/tests/mailbox/data/version-3.header" later
chmod u+w later
exits 11 creel-mailbox check later
spoil body "$(grep -abo needle box | cut -d : -f 1)"
exits 0 creel-mailbox check box
exits 8 creel-mailbox check body
exits 8 creel-mailbox get body
exits 0 creel-mailbox get body --discard-damaged
prints 'second\n'

# A full file system (python/cpython 114389), in a mount namespace of this test's own.
mkdir small
if unshare -rm mount -t tmpfs none small 2>/dev/null; then
    exits 1 unshare -rm sh -c 'mount -t tmpfs -o size=1m none small && LC_ALL=C creel-mailbox create small/box'
    says 'No space left'
else
    echo "SKIP: mailbox on a full tmpfs: cannot mount one here"
fi
