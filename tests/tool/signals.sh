#!/bin/sh
# `work` under supervisors: a stop costs a job nothing, and a command ends with its worker.
# shellcheck disable=SC2016 # the commands given to `work` expand their own variables
# shellcheck source=tests/tool/common.sh
. "${srcdir:?}/tests/tool/common.sh"

# A signal lets the running command finish, and its success counts.
for pair in TERM:143 HUP:129; do
    fresh first second
    exits "${pair#*:}" env --default-signal creel-mailbox work box -- sh -c "kill -${pair%:*} \$PPID; sleep 0.1"
    lists 'waiting 0 second'
done

# The command is ended along with its worker: after it, at once, or by way of a trap.
fresh a
for command in 'kill $PPID; sleep 0.1; kill $$' 'kill $PPID $$' 'trap "sleep 0.1; exit 1" TERM; kill 0; sleep 60'; do
    exits 143 setsid creel-mailbox work box -- sh -c "$command"
    lists 'waiting 0 a'
done

# Or just before it.
start creel-mailbox work box -- sh -c '(while [ -d /proc/$$ ]; do :; done; kill $PPID) & kill $$'
ends 143
lists 'waiting 0 a'

# A command that is killed alone has failed.
exits 14 creel-mailbox work box -t 0 --max-deliveries 1 -- sh -c 'kill -9 $$'

# One request can come as two signals, as it does from timeout(1). These two differ, so that they cannot merge.
fresh a
exits 129 env --default-signal creel-mailbox work box -- sh -c 'kill -HUP $PPID; kill $PPID; sleep 0.3'
has box done=1

# This leaves three processes that would run for long: a child, one in a session of its own, and one that has
# no environment.
cat >family <<'END'
exec 3<&0
sleep 600 & echo $! >pids
setsid sleep 600 & echo $! >>pids
env -i sleep 600 <&3 & echo $! $$ >>pids
mv pids ready
wait
END

# await_family: sets $family once it has started.
await_family() {
    await test -f ready
    family=$(cat ready)
    started="$started $family"
    rm ready
}

family_ends() {
    started=$family
    for pid in $family; do await is_gone "$pid"; done
    started=
}

# insist PID: signals it until it has gone.
insist() {
    kill "$1" 2>/dev/null || true
    is_gone "$1"
}

# A second signal ends them all at once, at no cost to the job.
fresh a
start creel-mailbox work box -- sh family
await_family
await insist $worker
ends 143
family_ends
lists 'waiting 0 a'

# So does the worker's death, but that counts. What an earlier job has left behind is spared.
fresh daemon a
start creel-mailbox work box -- sh -c 'grep -q daemon || exec sh family; sleep 600 & echo $! >daemon'
await_family
kill -KILL $worker
ends 137
family_ends
kill "$(cat daemon)" || fail "a finished job's process was killed"
lists 'waiting 1 a'

unshare -rpf --mount-proc true 2>/dev/null || skip "a container's first process: no PID namespace can be made here"

first_process() {
    first=$(tr -d ' ' <"/proc/$worker/task/$worker/children")
    [ -n "$first" ] && [ "$(cat "/proc/$first/comm")" = creel-mailbox ]
}

# As a container's first process, it reaps orphans, and signals end it with a shell's status for them.
fresh a
start unshare -rpf --mount-proc --kill-child creel-mailbox work box -- sh -c '
    (true & echo $! >orphan)
    while [ -d "/proc/$(cat orphan)" ]; do sleep 0.02; done
    : >ready
    sleep 600'
await_family
await first_process
await insist "$first"
ends 143
lists 'waiting 0 a'
start unshare -rpf --kill-child creel-mailbox join box
await first_process
await insist "$first"
ends 143
