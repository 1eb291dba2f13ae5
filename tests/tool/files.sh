#!/bin/sh
# Files that are bad or too small: the errors, salvage and resize.
# shellcheck source=tests/tool/common.sh
. "${srcdir:?}/tests/tool/common.sh"

# spoil FILE OFFSET
spoil() {
    cp box "$1"
    printf Z | dd of="$1" bs=1 seek="$2" conv=notrunc 2>/dev/null
}

fresh needle second
echo 'some text' >text
head -c 2000 box >short
for pair in 9:text 10:short; do
    cp "${pair#*:}" before
    exits "${pair%:*}" creel-mailbox put "${pair#*:}" message
    says salvage
    cmp before "${pair#*:}"
done
exits 9 creel-mailbox salvage text saved
cp "$srcdir/tests/mailbox/data/version-3.header" later
exits 11 creel-mailbox check later
says 'later than'
mkfifo fifo
ln -s box link
for name in fifo link .; do
    exits 1 creel-mailbox stats $name
done

# One damaged message costs no other.
spoil body "$(grep -abo needle box | cut -d : -f 1)"
exits 0 creel-mailbox check box
cp body before
exits 8 creel-mailbox check body
says salvage
exits 8 creel-mailbox list body
[ "$(cut -f 6 out)" = second ] || fail "listed $(cat out)"
exits 8 creel-mailbox salvage body saved
grep -qx saved=1 out || fail "salvage printed $(cat out)"
says 'not everything could be saved'
exits 6 creel-mailbox salvage body saved
cmp before body
exits 0 creel-mailbox check saved
holds 'second\0' saved
exits 8 creel-mailbox get body
exits 0 creel-mailbox get body --discard-damaged
prints 'second\n'
exits 0 creel-mailbox salvage box whole
prints 'saved=2\nlost=0\ndamaged_blocks=0\n'

# After a kill, the recovery drops that message, and the commands that would say that all is done do not.
cp box killed
creel-mailbox work killed -- sh -c "kill -9 \$PPID" 2>/dev/null || true
printf Z | dd of=killed bs=1 seek="$(grep -abo needle killed | cut -d : -f 1)" conv=notrunc 2>/dev/null
has killed damaged=1
exits 8 creel-mailbox work killed -t 0 -- cat
prints second
says salvage
exits 8 creel-mailbox join killed

# Looking at a file of release 1.1 leaves it as it is.
cp "$srcdir/tests/mailbox/data/1.1-sealed.mailbox" old
chmod 600 old
for command in stats list check; do
    exits 0 creel-mailbox $command old
done
cmp old "$srcdir/tests/mailbox/data/1.1-sealed.mailbox"
exits 4 creel-mailbox put old late

# A resize keeps ids, order, counts and the seal, and refuses what would lose a message.
fresh 1 second 3 4
creel-mailbox get box >/dev/null
# shellcheck disable=SC2016 # the command expands it
exits 137 creel-mailbox work box -- sh -c 'creel-mailbox resize box --capacity 2K; echo $?; kill -9 $PPID'
prints '1\n'
says 'in use'
creel-mailbox seal box
creel-mailbox list box >before
exits 7 creel-mailbox resize box --capacity 128
exits 7 creel-mailbox resize box --max-message 5
exits 0 creel-mailbox resize box --capacity 4K --max-taken 7
has box capacity=4096 max_message=20 max_taken=7 sealed=1 done=1
creel-mailbox list box | diff before -

# A full file system (python/cpython 114389), in a mount namespace of this test's own.
mkdir small
unshare -rm mount -t tmpfs none small 2>/dev/null || skip "mailbox on a full tmpfs: cannot mount one here"
exits 1 unshare -rm sh -c 'mount -t tmpfs -o size=1m none small && creel-mailbox create small/box'
says 'No space left'
creel-mailbox put whole third
exits 1 unshare -rm sh -c 'mount -t tmpfs -o size=4k none small && head -c 4096 /dev/zero >small/log &&
    creel-mailbox work whole -- cat >>small/log'
says 'lost its standard output'
