# What the tests of the examples share. $EXAMPLE_RUNNER, if set, is an emulator or a detector to run them under.
# shellcheck shell=sh
set -eu
export LC_ALL=C

work=$(mktemp -d)
trap 'chmod -R u+rwx "$work"; rm -rf "$work"' EXIT

fail() {
    printf 'FAIL: %s\n' "$*" >&2
    exit 1
}

skip() {
    printf 'SKIP: %s\n' "$*"
    exit 77
}

# example NAME ARGUMENT...: replaces the shell, so call it in a subshell.
example() {
    program=${builddir:?}/examples/$1
    shift
    # shellcheck disable=SC2086 # the runner may have arguments
    exec ${EXAMPLE_RUNNER:-} "$program" "$@"
}

# run STATUS NAME ARGUMENT...: expects that exit status, and leaves the output in $work/out and $work/err.
run() {
    expected_status=$1
    shift
    status=0
    (example "$@") >"$work/out" 2>"$work/err" || status=$?
    [ "$status" = "$expected_status" ] || fail "$*: status $status, not $expected_status: $(cat "$work/err")"
}

# expect_file FILE: the last run printed exactly that.
expect_file() {
    diff "$1" "$work/out" >"$work/diff" || fail "unexpected output: $(head -n 20 "$work/diff" | cut -c 1-200)"
}

# expect_lines LINE...: the same for these lines, in which \t is a tab.
expect_lines() {
    printf '%b\n' "$@" >"$work/lines"
    expect_file "$work/lines"
}

# expect_error TEXT: the last run said so on standard error.
expect_error() {
    grep -qF -e "$1" "$work/err" || fail "no '$1' in: $(cat "$work/err")"
}

# expect_write_error NAME ARGUMENT...: output to a full disk is reported, where the system can show one.
expect_write_error() {
    [ -w /dev/full ] || return 0
    if (example "$@") >/dev/full 2>"$work/err"; then
        fail "$*: a failed write went unnoticed"
    fi
    expect_error 'standard output'
}

# count_words: what wordfreq should print for standard input, from the standard tools.
count_words() {
    # shellcheck disable=SC2018,SC2019 # only ASCII is folded
    tr -cs 'A-Za-z\200-\377' '\n' | tr A-Z a-z | grep -a . | sort | uniq -c | sed 's/^ *//' | tr ' ' '\t' |
        sort -k1,1nr -k2,2
}

# hits POLICY CAPACITY FILE: prints cachesim's count of hits.
hits() {
    run 0 cachesim --policy "$1" --capacity "$2" "$3"
    awk '$1 == "hits" { print $2 }' "$work/out"
}
