#!/bin/sh
# Only a job's own failure counts against it, and its retries pause.
# shellcheck disable=SC2016 # the commands given to `work` expand their own variables
# shellcheck source=tests/tool/common.sh
. "${srcdir:?}/tests/tool/common.sh"

# The message is the command's input, and no shell sees it.
fresh '$(touch x); -n' ''
exits 0 creel-mailbox work box -n 2 -- sh -c 'cat; echo " $CREEL_MESSAGE_ID $CREEL_MESSAGE_DELIVERIES"'
prints '$(touch x); -n 1 1\n 2 1\n'

# script FORMAT: writes the program `job`.
script() {
    # shellcheck disable=SC2059 # the argument is a format
    printf "$1" >job
    chmod +x job
}

# A command that cannot start, or that starts one that cannot.
fresh a
for program in ./absent absent-from-the-path /; do
    exits 127 creel-mailbox work box -- $program
done
for text in '#!/bin/sh\r\ncat\r\n' '#!/absent\n' '#!/usr/bin/env absent\n' '\177ELF\0\0\0\0' '#!/bin/sh\nexec ./box\n'; do
    script "$text"
    exits 127 creel-mailbox work box -- ./job
done
exits 127 creel-mailbox work box -- timeout 60 absent
lists 'waiting 0 a'
script 'cat; echo " $1"\n'
exits 0 creel-mailbox work box -t 0 -- ./job word
prints 'a word\n'

# The same status from a command that has read the job is the job's.
for reader in sh 'sh /dev/stdin'; do
    fresh absent 'echo good'
    # shellcheck disable=SC2086 # a list of words
    exits 14 creel-mailbox work box -t 0 --max-deliveries 1 -- $reader
    prints 'good\n'
done

# A command that has lost its output.
fresh a
mkfifo pipe
start sh -c 'exec creel-mailbox work box -- sh -c "until [ -f gone ]; do sleep 0.02; done; cat" >pipe'
: <pipe
: >gone
ends 1
says 'lost its standard output'
exits 1 sh -c 'creel-mailbox work box -- cat >/dev/full'
exits 1 sh -c 'creel-mailbox work box -- cat >&-'
lists 'waiting 0 a'
exits 14 sh -c 'creel-mailbox work box -t 0 --max-deliveries 2 --backoff 0 -- sh -c "kill -PIPE \$\$" 2>&-'

# Each pause is at least twice the one before. Other jobs go on, and -t 0 does not end the wait.
fresh bad good
exits 14 creel-mailbox work box -t 0 --backoff 0.1 --max-deliveries 4 -- \
    sh -c 'job=$(cat); echo "$job $(date +%s%3N)"; [ $job = good ]'
awk '$1 == "bad" { if (n && $2 - last < 100 * 2 ^ (n - 1)) exit 1; last = $2; n++ } END { if (n != 4) exit 1 }' out ||
    fail "the tries were: $(cat out)"
holds 'bad\0' box.dead

# There is a pause by default, and a rest outlives its worker.
fresh a
exits 0 creel-mailbox work box -t 0 -- sh -c 'date +%s%3N; [ $CREEL_MESSAGE_DELIVERIES = 2 ]'
[ $(($(tail -n 1 out) - $(head -n 1 out))) -ge 1000 ] || fail "the tries were at $(cat out)"
fresh bad good
start creel-mailbox work box --backoff 1000 -- grep good
await grep -q good out
kill $worker
ends 143
lists 'resting 1 bad'

# With a count, it starts on no more jobs than it has yet to finish.
for backoff in 0 0.02; do
    fresh 1 2 3 4 5 6
    exits 14 creel-mailbox work box -n 2 --backoff $backoff -- sh -c 'cat; echo; false'
    [ "$(sort out | uniq -c | xargs)" = '5 1 5 2' ] || fail "it tried: $(xargs <out)"
    lists 'waiting 0 3' 'waiting 0 4' 'waiting 0 5' 'waiting 0 6'
done

# If another takes its retry, it goes on to the next job.
fresh 1
start creel-mailbox work box -n 1 --backoff 0.2 --max-deliveries 1000 -- sh -c ': >tried; grep 2'
await test -f tried
creel-mailbox get box -t 60 >taken
creel-mailbox put box 2
ends 0
