#!/bin/sh
# Other users: a file that one could have planted is refused, and a dead mailbox is for the same readers.
# shellcheck disable=SC2016 # the commands given to `work` expand their own variables
# shellcheck source=tests/tool/common.sh
. "${srcdir:?}/tests/tool/common.sh"

chmod 755 .
# as USER GROUP COMMAND...: every user also has the group 100.
as() {
    user=$1 group=$2
    shift 2
    setpriv --reuid "$user" --regid 100 --groups "$group" "$@"
}
as 1001 100 creel-mailbox --version >/dev/null 2>&1 || skip "this needs root, and a folder that others can reach"

# plant FILE: a stranger's mailbox, which anyone may use.
plant() {
    creel-mailbox create "$1" --capacity 1K
    chmod 666 "$1"
    chown 1009 "$1"
}

mkdir -m 1777 tmp
plant tmp/planted
fresh secret
for words in 'create --exist-ok' put 'get -t 0' stats list seal join check 'resize --capacity 2K' 'move box'; do
    # shellcheck disable=SC2086 # a list of words
    exits 1 creel-mailbox $words tmp/planted </dev/null
    says --any-owner
done
exits 1 creel-mailbox work -t 0 tmp/planted -- true
exits 1 creel-mailbox move tmp/planted box
exits 1 creel-mailbox salvage tmp/planted saved
exits 15 creel-mailbox work -t 0 --max-deliveries 1 --dead tmp/planted box -- false
! grep -q secret tmp/planted || fail "a job was set aside in a stranger's file"
exits 0 creel-mailbox put --any-owner tmp/planted trusted
exits 0 as 1009 100 creel-mailbox put tmp/planted own
chown 0 tmp/planted
exits 0 as 1001 100 creel-mailbox put tmp/planted "root's"
plant elsewhere
exits 0 creel-mailbox put elsewhere 'not sticky'

# Only read access is needed to look.
chmod 644 elsewhere
for command in stats list check; do
    exits 0 as 1001 100 creel-mailbox $command elsewhere
done
exits 0 as 1001 100 creel-mailbox salvage elsewhere tmp/saved

# readers FILE: which of some users can read it.
readers() {
    for pair in 1000:100 1001:3000 1002:3000 1003:100 1004:4000; do
        if as "${pair%:*}" "${pair#*:}" test -r "$1"; then printf '%s ' "$pair"; fi
    done
}

# Each worker in turn is the first to set a job aside: root, the owner, who is not in the group, and a member.
# Then another member uses the same dead mailbox. The folder's own list would let one more user read new files.
if setfacl -d -m u:1003:rw tmp 2>/dev/null; then
    firsts='0:100 1000:100 1001:3000'
else
    echo "SKIP: access control lists: there is no setfacl, or the file system has none"
    firsts=0:100
fi
for first in $firsts; do
    rm -f tmp/jobs tmp/jobs.dead
    creel-mailbox create jobs --capacity 1K
    creel-mailbox put jobs 1 2
    chown 1000:3000 jobs
    chmod 660 jobs
    [ "$firsts" = 0:100 ] || setfacl -m g:4000:r jobs
    mv jobs tmp
    for pair in $first 1002:3000; do
        exits 14 as "${pair%:*}" "${pair#*:}" creel-mailbox work --any-owner -n 1 --max-deliveries 1 tmp/jobs -- false
    done
    [ "$(readers tmp/jobs.dead)" = "$(readers tmp/jobs)" ] ||
        fail "after $first, the readers are $(readers tmp/jobs.dead), not $(readers tmp/jobs)"
done

# A stranger's file takes the name before each system call in turn, and is never used.
can_trace || skip "the race for a name: nothing can be traced here"
plant stranger
creel-mailbox create own --capacity 1K
for before in 'cp own tmp/box' :; do
    call=$first_call
    while :; do
        rm -f tmp/box
        $before
        status=0
        at-call "$call" 'ln -f stranger tmp/box' creel-mailbox put tmp/box secret >out 2>&1 || status=$?
        ! grep -q secret stranger || fail "a file that was planted at call $call got the message"
        case $status in 99) break ;; 0 | 1 | 5) ;; *) fail "status $status at call $call" ;; esac
        call=$((call + 1))
    done
    [ "$call" -gt $((first_call + 5)) ] || fail "only $call calls were tried"
done
