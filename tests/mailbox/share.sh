#!/bin/sh
# usage: share.sh [COMMAND...]
# Other builds of creel-mailbox use one file together with this one, each COMMAND being the words that run one.
# So does this build in a PID namespace of its own, as in a container (PowerDNS/lightningstream 75,
# paradigmxyz/reth 2556).
# shellcheck disable=SC2016,SC2086 # commands are lists of words, and those of `work` expand their own variables
# shellcheck source=tests/mailbox/common.sh
. "${srcdir:?}/tests/mailbox/common.sh"

if unshare -rpf true 2>/dev/null; then
    set -- "$@" 'unshare -rpf timeout 600 creel-mailbox'
fi
[ $# -gt 0 ] || skip "there is no other build, and no PID namespace can be made here"

for other; do
    rm -f box native gate
    $other create box --capacity 4K
    creel-mailbox create native --capacity 4K
    [ "$(wc -c <box)" = "$(wc -c <native)" ] || fail "$other lays a file out differently"

    # Each side sees the other alive while it holds a message, and dead afterwards.
    mkfifo gate
    creel-mailbox put box held
    for holder in "$other" creel-mailbox; do
        $holder work box -- sh -c 'echo >gate; read -r _ <gate; kill -9 $PPID' &
        read -r _ <gate
        has box taken=1
        exits 3 $other get box -t 0.1
        echo >gate
        wait $! || true
    done
    exits 0 $other get box
    prints 'held\n'

    # Both put and get at once.
    $other get box --all >theirs &
    first=$!
    creel-mailbox get box --all >ours &
    second=$!
    seq 1 2000 | $other put box &
    seq 2001 4000 | creel-mailbox put box
    wait $!
    $other seal box
    wait $first
    wait $second
    sort -n ours theirs >out
    seq 4000 | cmp - out
    $other check box
    echo "shared a file with $other"
done
