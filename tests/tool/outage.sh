#!/bin/sh
# creel-mailbox(1) takes no outage of its broker for success. No other test may be using the broker.
# shellcheck disable=SC2016 # the commands given to `work` expand their own variables
# shellcheck source=tests/tool/common.sh
. "${srcdir:?}/tests/tool/common.sh"
export CREEL_AMQP_URL="${BROKER_URLS:?run this under build-aux/broker.sh}"
queue=outage-$$
creel-mailbox create --broker $queue

# The connection is cut during the first try, whose done is therefore lost.
creel-mailbox put --broker $queue job
exits 12 creel-mailbox work --broker -t 5 $queue -- sh -c 'echo $CREEL_MESSAGE_DELIVERIES
    [ $CREEL_MESSAGE_DELIVERIES != 1 ] ||
        sh "$BROKER_SCRIPT" eval "$BROKER_FOLDER" 1 "rabbit_networking:close_all_connections(\"a test\")."'
prints '1\n2\n'
says 'may come again'

# The broker falls silent after the job, which is not the same as an empty queue.
node=$(cat "$BROKER_FOLDER/1/pid")
trap 'kill -CONT "$node"; rm -rf "$work"' EXIT
creel-mailbox put --broker $queue job
start creel-mailbox work --broker -t 1 $queue -- kill -STOP "$node"
await grep -q 'timed out' err
kill -CONT "$node"
ends 3
