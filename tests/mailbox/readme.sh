#!/bin/sh
# Runs the shell lines in the README and in creel-mailbox(1) that kill a worker, and compares what they print.
# shellcheck source=tests/mailbox/common.sh
. "${srcdir:?}/tests/mailbox/common.sh"

# try DOCUMENT START END: the first block that makes a mailbox is the script, and the next block is its output.
try() {
    mkdir "${1##*/}" && cd "${1##*/}" || exit
    awk -v start="$2" -v end="$3" '
        inside && $0 ~ end {
            inside = 0
            if (found) { printf "%s", text >"expected"; exit }
            if (text ~ /creel-mailbox create/) { printf "%s", text >"script"; found = 1 }
            next
        }
        inside { if (start ~ /Bd/) gsub(/\\e/, "\\"); text = text $0 "\n" }
        !inside && $0 ~ start { inside = 1; text = "" }' "$1"
    [ -s expected ] || fail "$1 has no example of creel-mailbox with its output"
    grep -q 'kill -9' script || fail "the example in $1 kills no worker"
    timeout 60 sh script >actual
    diff -u expected actual
    has jobs waiting=0 taken=0
    cd ..
}

try "$srcdir/man/creel-mailbox.1" '^[.]Bd' '^[.]Ed'
if grep -q 'creel-mailbox create' "$srcdir/README.md"; then
    try "$srcdir/README.md" '^```' '^```'
else
    echo "SKIP: the README's example of creel-mailbox: it has none"
fi
