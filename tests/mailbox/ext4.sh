#!/bin/sh
# Cuts the power to a real ext4. A copy of the image under a loop device has only what reached that device.
# shellcheck disable=SC2016 # the producers expand their own variables
# shellcheck source=tests/mailbox/common.sh
. "${srcdir:?}/tests/mailbox/common.sh"

PATH=$PATH:/sbin:/usr/sbin
mkdir disk after
truncate -s 64M image
{ mkfs.ext4 -q image && mount -o loop image disk; } 2>err || skip "an ext4 image cannot be mounted here: $(cat err)"
trap 'umount "$work/after" "$work/disk" 2>/dev/null || true; rm -rf "$work"' EXIT

# Mounts what a cut would leave now, in the folder `after`.
cut_power() {
    umount after 2>/dev/null || true
    cp --sparse=always image cut
    mount -o loop cut after
}

# Every line of the file `promised` is in the mailbox after a cut, and nothing that was never sent.
require_kept() {
    cut_power
    exits 0 creel-mailbox check after/jobs
    exits 0 creel-mailbox get after/jobs --all -t 0
    sort -u out >got
    [ -z "$(sort promised | comm -23 - got)" ] || fail "a cut lost: $(sort promised | comm -23 - got | head)"
    ! grep -vx '[1-4] [0-9]*' got || fail "a cut invented those messages"
}

creel-mailbox create disk/jobs --capacity 1M
cut_power
has after/jobs put=0

# Four producers note each put that has returned, and are killed at work. A fifth process keeps the file in use.
creel-mailbox put disk/jobs '1 0'
echo '1 0' >promised
for round in 1 2 3; do
    creel-mailbox join disk/jobs -t 60 &
    users=$!
    for producer in 1 2 3 4; do
        timeout -s KILL 60 sh -c 'n=$2; while n=$((n + 1)); do
            creel-mailbox put disk/jobs "$1 $n" && echo "$1 $n" >>promised; done' sh $producer "${round}00000" &
        users="$users -$!"
    done
    while [ "$(wc -l <promised)" -lt $((round * 100)) ]; do sleep 0.05; done
    # shellcheck disable=SC2086 # a list of processes and groups
    kill -s KILL -- $users 2>/dev/null || true
    wait
    require_kept
    creel-mailbox resize disk/jobs --capacity $((round + 1))M
    require_kept
done

creel-mailbox seal disk/jobs
cut_power
exits 0 creel-mailbox stats after/jobs
grep -q '^sealed=[1y]' out || fail "a cut lost the seal"
echo "ext4 kept all $(wc -l <promised) messages through 8 cuts"
