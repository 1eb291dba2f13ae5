#!/bin/sh
# usage: supervised.sh [--broker]
# Three workers run under a supervisor that restarts, stops and kills them, through an outage of what their jobs
# need. One job always fails, and one kills its worker. Every other job is done, and only those two are set aside.
# shellcheck disable=SC2016 # the commands given to `work` expand their own variables
# shellcheck source=tests/tool/common.sh
. "${srcdir:?}/tests/tool/common.sh"

jobs=supervised-$$
if [ $# = 0 ]; then
    creel-mailbox create $jobs --capacity 64K
else
    creel-mailbox create "$@" --max-deliveries 5 $jobs
fi

# The outage lasts for half a second from the first job. A job's third try comes later than that, however slow
# or fast the machine is. The job `long` is interrupted six times, and `unlucky` is killed with its worker twice.
cat >job <<'END'
job=$(cat)
echo "$job" >>tried
now=$(date +%s%3N)
ln -s "$now" outage 2>/dev/null
[ $((now - $(readlink outage))) -ge 500 ] || { echo "$job" >>refused; exit 1; }
case $job:$(grep -cx "$job" tried) in
failing:*) exit 1 ;;
deadly:*) kill -KILL $PPID; exit ;;
long:[1-6]) echo "-TERM $PPID $$" >requests; exec sleep 600 ;;
unlucky:[12]) echo "-KILL $PPID" >requests; exec sleep 600 ;;
esac
echo "$job" >>finished
END
: >finished

keep_running() {
    trap 'kill "$worker" 2>/dev/null; wait; exit' TERM
    while :; do
        creel-mailbox work "$@" --backoff 0.2 $jobs -- sh job 2>>log &
        worker=$!
        wait $worker 2>/dev/null || true
    done
}

send_signals() {
    # shellcheck disable=SC2086 # a signal and a list of processes
    while read -r request; do kill $request; done <>requests
}

mkfifo requests
trap 'kill $started; wait; rm -rf "$work"' EXIT
send_signals &
started=$!
for _ in 1 2 3; do
    keep_running "$@" &
    started="$started $!"
done

has_finished() {
    [ "$(sort -u finished | wc -l)" -ge "$1" ]
}

{ echo failing && seq 30; } | creel-mailbox put "$@" $jobs
await has_finished 1
{ echo deadly && echo long && seq 31 40 && echo unlucky; } | creel-mailbox put "$@" $jobs
await has_finished 42

has_set_aside() {
    creel-mailbox stats "$@" $jobs.dead 2>/dev/null | grep -qx 'waiting=[2-9]'
}
await has_set_aside "$@"
# shellcheck disable=SC2086 # a list of processes
kill $started
wait
trap 'rm -rf "$work"' EXIT

[ -s refused ] || fail "no job met the outage"
[ "$(creel-mailbox get "$@" -a -t 0 $jobs.dead | sort -u | xargs)" = 'deadly failing' ] ||
    fail "other jobs were set aside: $(cat log)"
exits 0 creel-mailbox get "$@" -a -t 0 $jobs
prints ''
[ "$(grep -cx failing tried) $(grep -cx deadly tried) $(grep -cx long tried)" = '5 5 7' ] ||
    fail "the tries were: $(sort tried | uniq -c | xargs)"
