#!/bin/sh
# A job that is set aside is really there, and a dead mailbox that cannot take it harms no other.
# shellcheck disable=SC2016 # the commands given to `work` expand their own variables
# shellcheck source=tests/tool/common.sh
. "${srcdir:?}/tests/tool/common.sh"

# Poison is set aside, whether it fails its commands or kills its workers.
fresh bad good
exits 14 creel-mailbox work box -t 0 --backoff 0 --max-deliveries 3 -- sh -c 'echo run; grep -q good'
prints 'run\nrun\nrun\nrun\n'
creel-mailbox put box deadly
exits 137 creel-mailbox work box -- sh -c 'kill -9 $PPID'
exits 14 creel-mailbox work box -t 0 --max-deliveries 1 -- true
has box.dead capacity=1024 max_message=20
holds 'bad\0deadly\0' box.dead
exits 2 creel-mailbox work box -t 0 --dead ./box -- false

is_empty() {
    creel-mailbox join box -t 0 2>/dev/null
}

# The dead mailbox is removed, and then resized, under a running worker.
fresh one
start creel-mailbox work box --max-deliveries 1 -- false
await is_empty
rm box.dead
creel-mailbox put box two
await is_empty
await creel-mailbox resize box.dead --capacity 2K 2>/dev/null
creel-mailbox put box three
creel-mailbox seal box
ends 14
holds 'two\0three\0' box.dead

# Each way of being unusable, with each way in which work ends.
for damage in 'creel-mailbox put box.dead 1 2 3 4 5 6 7 8' 'creel-mailbox seal box.dead' 'echo text >box.dead' \
    'creel-mailbox resize box.dead --max-message 1' 'chmod o+r box.dead' 'ln -sf box box.dead' 'ln -f box box.dead'; do
    fresh bad good
    creel-mailbox create box.dead --capacity 1K
    sh -c "$damage"
    exits 15 creel-mailbox work box -t 0 --max-deliveries 1 -- grep good
    prints 'good\n'
    has box waiting=1 done=1
done
for ending in '-n 2' '-t 0.3' ''; do
    fresh bad good
    [ -n "$ending" ] || creel-mailbox seal box
    # shellcheck disable=SC2086 # a list of words
    exits 15 creel-mailbox work box $ending --max-deliveries 1 --dead absent/dead -- sh -c 'echo run; grep -q good'
    prints 'run\nrun\n'
done

# Once it is mended, the job is set aside without running again.
exits 14 creel-mailbox work box --max-deliveries 1 -- echo run
prints ''
holds 'bad\0' box.dead

# Such jobs can use up the places for taken messages, and that ends work too.
rm box
creel-mailbox create box --capacity 1K --max-taken 2
creel-mailbox put box 1 2 3
exits 15 creel-mailbox work box --max-deliveries 1 --dead absent/dead -- false
has box waiting=3

# It has the mailbox's mode, whatever the umask. One that is named by --dead may have other readers.
for mode in 600 664; do
    fresh a
    chmod $mode box
    exits 14 sh -c 'umask 077 && creel-mailbox work box -n 1 --max-deliveries 1 -- false'
    [ "$(stat -c %a box.dead)" = $mode ] || fail "the dead mailbox is $(ls -l box.dead), not $mode"
done
chmod 600 box
creel-mailbox put box b
exits 14 creel-mailbox work box -n 1 --max-deliveries 1 --dead box.dead -- false
[ -z "$(find . -name '.creel*')" ] || fail "a draft was left behind"
