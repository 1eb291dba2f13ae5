# shellcheck shell=sh
# Sourced by the tests of creel-mailbox(1).
# shellcheck source=tests/mailbox/common.sh
. "${srcdir:?}/tests/mailbox/common.sh"
export LC_ALL=C
umask 022

# They run a copy of the program itself. libtool's wrapper would add processes and system calls of its own, and
# other users may be unable to reach the build.
mkdir bin
if [ -f "$builddir/tools/.libs/creel-mailbox" ]; then
    cp -P "$builddir/tools/.libs/creel-mailbox" "$builddir"/lib/.libs/libcreel*.so* bin
    export LD_LIBRARY_PATH="$work/bin"
else
    cp "$builddir/tools/creel-mailbox" bin
fi
PATH=$work/bin:$builddir/tests/tool:$PATH

# The processes in this list are killed if the test ends first.
started=
# shellcheck disable=SC2086 # a list of numbers
trap '[ -z "$started" ] || kill -KILL $started 2>/dev/null || true; rm -rf "$work"' EXIT

# fresh [MESSAGE...]: makes the mailbox `box` anew. It holds eight short messages.
fresh() {
    rm -f box box.dead
    creel-mailbox create box --capacity 1K --max-message 20
    [ $# = 0 ] || creel-mailbox put box -- "$@"
}

# holds FORMAT [MAILBOX]: takes every message, each followed by a NUL.
holds() {
    exits 0 creel-mailbox get -0 --all -t 0 "${2:-box}"
    prints "$1"
}

# lists LINE...: the state, deliveries and body of each message in `box`.
lists() {
    creel-mailbox list box | cut -f 2,3,6 | tr '\t' ' ' >listed
    printf '%s\n' "$@" | cmp -s - listed || fail "expected $*, but the list is: $(cat listed)"
}

# await COMMAND...: until it succeeds. The limit is only for a test that has failed.
await() {
    for _ in $(seq 3000); do
        if "$@"; then return; fi
        sleep 0.02
    done
    fail "this never came true: $*"
}

# start COMMAND...: runs it in the background, as $worker.
start() {
    "$@" >out 2>err &
    worker=$!
    started=$worker
}

# ends STATUS: waits for $worker.
ends() {
    status=0
    wait "$worker" 2>/dev/null || status=$?
    started=
    [ "$status" = "$1" ] || fail "the worker gave $status, not $1: $(cat err)"
}

# is_gone PID: a zombie counts as gone.
is_gone() {
    ! grep -qs '^State:[[:space:]]*[^Z[:space:]]' "/proc/$1/status"
}

is_resting() {
    creel-mailbox list box | cut -f 2 | grep -qx resting
}

# It sets $first_call to about where main begins, after the dynamic linker's many system calls.
can_trace() {
    at-call 1 : true || return
    # shellcheck disable=SC2034 # for the caller
    first_call=$(($(at-call 100000 : creel-mailbox --version | tail -n 1) - 10))
}
