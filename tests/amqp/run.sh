#!/bin/sh
# usage: broker.sh run 1 run.sh BUILD...
# Runs the tests of each build against the broker, and those of the first build's programs.
set -eu
: "${srcdir:?}"
# These let a thread be cancelled under AddressSanitizer, as in tests/detectors/detector.sh.
export ASAN_OPTIONS=use_sigaltstack=0:detect_stack_use_after_return=1 UBSAN_OPTIONS=print_stacktrace=1
# On a busy machine, restarting the broker alone can take minutes.
export CK_TIMEOUT_MULTIPLIER=4

# The outages come first and one at a time, while the broker has few queues to recover.
for build; do
    "$build/tests/amqp/outages"
done
timeout 600 sh "$srcdir/tests/tool/outage.sh"

# The rest have queues of their own, and mostly wait for the broker.
timeout 600 sh "$srcdir/tests/amqp/programs.sh" &
jobs=$!
timeout 600 sh "$srcdir/tests/tool/broker.sh" &
jobs="$jobs $!"
CREEL_AMQP_URL=${BROKER_URLS:?} timeout 600 sh "$srcdir/tests/tool/supervised.sh" --broker &
jobs="$jobs $!"
for build; do
    "$build/tests/amqp/calls" &
    jobs="$jobs $!"
done
status=0
for job in $jobs; do
    wait "$job" || status=1
done
exit $status
