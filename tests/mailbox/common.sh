# shellcheck shell=sh
# Sourced by the tests of creel-mailbox(1). They run in a scratch folder, with the tool first in PATH.
# shellcheck source=tests/package/common.sh
. "${srcdir:?}/tests/package/common.sh"
PATH=$builddir/tools:$PATH
cd "$work" || exit

# exits STATUS COMMAND...: leaves what the command printed in the files `out` and `err`.
exits() {
    expected=$1
    shift
    status=0
    "$@" >out 2>err || status=$?
    [ "$status" = "$expected" ] || fail "$* gave $status, not $expected: $(cat err)"
}

# prints FORMAT: the last command's output was exactly what printf makes of this.
prints() {
    # shellcheck disable=SC2059 # the argument is a format
    printf "$1" | cmp -s - out || fail "expected $1, but got: $(od -c out)"
}

says() {
    grep -qF -- "$1" err || fail "expected to be told $1, but got: $(cat err)"
}

# has MAILBOX NAME=NUMBER...
has() {
    creel-mailbox stats "$1" >counts
    shift
    for line; do
        grep -qx "$line" counts || fail "expected $line, but the stats are: $(cat counts)"
    done
}
