#!/bin/sh
# creel-mailbox, the example and the benchmark on a broker, with amqp-tools as another client.
set -eu
: "${builddir:?}" "${BROKER_URLS:?run this under build-aux/broker.sh}"
export CREEL_AMQP_URL="$BROKER_URLS"
mailbox=$builddir/tools/creel-mailbox
queue=programs-$$

work=$(mktemp -d)
worker=
trap '[ -z "$worker" ] || kill "$worker"; rm -rf "$work"' EXIT
cd "$work"

fail() {
    echo "FAIL: $*" >&2
    exit 1
}

# broker COMMAND ARGUMENT...
broker() {
    command=$1
    shift
    "$mailbox" "$command" --broker --timeout 60 "$@"
}

# refused STATUS WORDS COMMAND...: it exits so, says so, and shows no password.
refused() {
    expected=$1
    words=$2
    shift 2
    status=0
    "$@" >output 2>errors || status=$?
    if [ $status != "$expected" ] || ! grep -q "$words" errors || grep -q s3cret errors output; then
        fail "$* gave status $status and: $(cat errors)"
    fi
}

# Bodies pass unchanged to and from another client: empty, every byte, and several frames long.
broker create "$queue"
: >empty
for byte in $(seq 0 255); do printf %b "\\0$(printf %o "$byte")"; done >binary
head -c 1000000 /dev/urandom >long
for body in empty binary long; do
    amqp-publish --url "$BROKER_URLS" --persistent --routing-key "$queue" <$body
    broker get --whole "$queue" >received
    cmp $body received || fail "the $body body from amqp-publish changed"
    broker put --whole "$queue" <$body
    amqp-consume --url "$BROKER_URLS" --queue "$queue" --count 1 cat >received
    cmp $body received || fail "the $body body for amqp-consume changed"
done

# The URL can be in a file, as an editor on Windows saves it.
printf '\357\273\277%s\r\n' "$BROKER_URLS" >url
seq 5 | CREEL_AMQP_URL='' "$mailbox" put --url-file url "$queue"
until broker stats "$queue" | grep -qx waiting=5; do sleep 0.1; done
[ "$(broker get --count 5 "$queue" | xargs)" = '1 2 3 4 5' ] || fail "five lines did not come back in order"

refused 1 'Login was refused' "$mailbox" stats --url "amqp://guest:s3cret@127.0.0.1:$BROKER_PORT" "$queue"
refused 2 'URL 1 is not' "$mailbox" stats --url "amqp://guest:s3cret/@127.0.0.1:$BROKER_PORT" "$queue"
refused 5 'no queue' broker put "$queue-missing" job
refused 6 'x-delivery-limit' broker create --max-deliveries 2 "$queue"
refused 11 'cannot seal' broker seal "$queue"
head -c $((BROKER_MAX_MESSAGE + 1)) /dev/zero >oversized
refused 7 "larger than the broker's limit" broker put --whole "$queue" <oversized
tls_url=amqps://guest:guest@localhost:$BROKER_TLS_PORT
refused 1 'not trusted' "$mailbox" stats --url "$tls_url" "$queue"
"$mailbox" stats --url "$tls_url" --ca-file "$BROKER_FOLDER/ca.pem" "$queue" | grep -q '^waiting=' || fail "TLS"

# The example gives the same results from a file and from a broker.
printf '%s\n' 1 12 97 600851475143 'not a number at all' >numbers
printf '%s\n' '1:' '12: 2 2 3' '97: 97' '600851475143: 71 839 1471 6857' >expected
"$mailbox" create jobs
"$mailbox" put jobs <numbers
"$mailbox" seal jobs
"$builddir/examples/worker" jobs >factors 2>errors
sort -n factors | diff expected - || fail "the worker on a file"
grep -q 'not a number of' errors || fail "the worker took text for a number"
broker create "$queue-numbers"
broker put "$queue-numbers" <numbers
: >factors
"$builddir/examples/worker" -b "$queue-numbers" >factors 2>errors &
worker=$!
until [ "$(wc -l <factors)" = 4 ]; do
    kill -0 $worker || fail "the worker ended: $(cat errors)"
    sleep 0.1
done
kill $worker
wait $worker || fail "the worker did not end cleanly on a signal"
worker=
sort -n factors | diff expected - || fail "the worker on a broker"

"$builddir/bench/amqp/compare" --smoke >/dev/null
echo "programs.sh: passed"
