#!/bin/sh
# gzip restores what pgzip writes, and a run that is cut short leaves nothing that looks whole.
# shellcheck source=tests/examples/common.sh
. "${srcdir:?}/tests/examples/common.sh"

cd "$work"
block=131072

# restores FILE: standard input is that file, compressed.
restores() {
    gzip -dc >restored || fail "gzip refuses what was made of $1"
    cmp restored "$1" || fail "$1 came back changed"
}

# expect_only NAME...: folder `files` holds just these.
expect_only() {
    [ "$(echo files/*)" = "$*" ] || fail "left behind: $(echo files/*)"
}

# finish STATUS: of the run in the background.
finish() {
    status=0
    wait "$compressor" || status=$?
    [ "$status" = "$1" ] || fail "status $status, not $1: $(cat err)"
}

cat "$srcdir"/man/*.3 "$srcdir"/lib/*/*.c "$srcdir"/tests/*/*.c >text
for size in 0 1 $((block - 1)) $block $((block + 1)) $((5 * block)); do
    head -c "$size" text >part
    run 0 pgzip --threads 1 <part
    restores part <out
done

# Input that cannot be compressed, from a pipe. Then the same output from any number of threads.
gzip -c text | tee dense | run 0 pgzip --level 9 -
restores dense <out
run 0 pgzip --threads 1 --stdout text
mv out alone
run 0 pgzip --threads 8 --stdout text
cmp alone out || fail "the output depends on the number of threads"

# Without the window from the block before, each block would cost another 20,000 bytes.
head -c 20000 dense >unit
for _ in 1 2 3 4 5 6 7 8; do cat unit unit unit unit; done >repeats
run 0 pgzip <repeats
restores repeats <out
[ "$(wc -c <out)" -lt 40000 ] || fail "blocks do not refer to the ones before"

# Any large file will do; this is 40 MB of text.
corpus=/usr/share/dictd/gcide.dict.dz
if [ -r $corpus ] && [ -z "${EXAMPLE_RUNNER:-}" ]; then
    gzip -dc $corpus >gcide
    run 0 pgzip --threads 2 --level 1 <gcide
    restores gcide <out
else
    echo "SKIP: pgzip on GCIDE: dict-gcide is not installed, or the examples have a runner"
fi

mkdir files
cp text files/a
chmod 640 files/a
run 0 pgzip files/a
expect_only files/a files/a.gz
[ -n "$(find files/a.gz -perm 640)" ] || fail "the permissions were not kept"
run 1 pgzip files/a
expect_error 'files/a.gz: File exists'
restores text <files/a.gz
rm files/a.gz

(
    ulimit -f 128
    run 1 pgzip files/a
)
expect_error 'files/a.gz: File too large'
expect_only files/a
expect_write_error pgzip --stdout text
rm files/a

# The input never ends. Once it has taken more than a pipe holds, pgzip is ready for the signal.
mkfifo files/slow
for signal in INT TERM; do
    example pgzip files/slow 2>err &
    compressor=$!
    exec 3>files/slow
    cat text >&3
    kill -s $signal "$compressor"
    finish 130
    exec 3>&-
    expect_error 'files/slow.gz: interrupted'
    expect_only files/slow
done

# Nor does a reader that has stopped reading hold up Ctrl-C.
example pgzip --stdout dense >files/slow 2>err &
compressor=$!
exec 3<files/slow
dd bs=1 count=100 <&3 >start 2>/dev/null
kill -s INT "$compressor"
finish 130
expect_error 'standard output: interrupted'
if cat start - <&3 | gzip -t 2>/dev/null; then fail "an interrupted stream looks whole"; fi
exec 3<&-

run 1 pgzip missing
expect_error 'missing: No such file'
run 1 pgzip files
expect_error 'files: Is a directory'
run 2 pgzip --level 10
expect_error '--level takes a whole number from 1 to 9'
run 2 pgzip one two
expect_error 'usage: pgzip'
