#!/bin/sh
# creel-mailbox(1) on a broker, which other tests may be using: no message loses a delivery untried, and the exit
# statuses are a file's.
# shellcheck disable=SC2016 # the commands given to `work` expand their own variables
# shellcheck source=tests/tool/common.sh
. "${srcdir:?}/tests/tool/common.sh"
export CREEL_AMQP_URL="${BROKER_URLS:?run this under build-aux/broker.sh}"

# broker COMMAND ARGUMENT...
broker() {
    command=$1
    shift
    creel-mailbox "$command" --broker "$@"
}

# new_queue MAX-DELIVERIES MESSAGE...: sets $queue.
queues=0
new_queue() {
    queues=$((queues + 1))
    queue=tool-$$-$queues
    broker create --max-deliveries "$1" $queue
    shift
    broker put $queue "$@"
}

# With one delivery each, anything but a real try would set a message aside.
new_queue 1 "$(printf 'two\nlines')" 1 2 3
exits 13 broker get $queue
exits 1 sh -c "creel-mailbox get --broker $queue <&- >&-"
printf '#!/absent\n' >job
chmod +x job
exits 127 broker work $queue -- ./job
exits 143 broker work $queue -- sh -c 'kill $PPID $$'
for _ in 1 2 3 4; do
    broker work -n 1 -t 60 $queue -- awk 1
done >tried
[ "$(sort tried | xargs)" = '1 2 3 lines two' ] || fail "work tried: $(cat tried)"

# A job that the broker sets aside shows in the exit status, with a count or without.
for ending in '-t 0' '-n 2'; do
    new_queue 3 poison good
    # shellcheck disable=SC2086 # a list of words
    exits 14 broker work $ending --backoff 0.05 $queue -- sh -c 'job=$(cat); echo $job; [ $job = good ]'
    [ "$(sort out | xargs)" = 'good poison poison poison' ] || fail "work $ending tried: $(cat out)"
done

# It moves back to the queue, from there to a file, and from a file to the queue.
exits 0 broker move $queue.dead $queue
fresh 1 2
exits 0 broker move $queue ./box
exits 0 broker move ./box $queue
has box put=3 done=3
exits 0 broker get -n 3 -t 60 --prefetch 8 $queue
prints '1\n2\npoison\n'

# The password goes neither out in clear, nor into the queue, nor into the list of processes.
exits 2 broker stats --ca-file "$BROKER_FOLDER/ca.pem" $queue
exits 2 creel-mailbox put $queue --broker "$CREEL_AMQP_URL"
broker put $queue job
exits 0 creel-mailbox work -n 1 --url "$CREEL_AMQP_URL" $queue -- sh -c 'cat /proc/$PPID/cmdline -'
if grep -qa guest out || ! grep -qa 'job$' out; then fail "the worker showed: $(cat out)"; fi
