#!/bin/sh
# cachesim's counts, and what it does with bad input.
# shellcheck source=tests/examples/common.sh
. "${srcdir:?}/tests/examples/common.sh"

cd "$work"

# d evicts b, the least recently used; a and c stay.
printf '%s\n' a b c a d c a b >trace
printf '\357\273\277a\r\nb\r\n\r\nc\n\n \t\na\nd\nc\r\na\nb' >untidy
for file in trace untidy -; do
    run 0 cachesim --capacity 3 $file <trace
    expect_lines 'hits\t3' 'misses\t5' 'ratio\t37.50%'
done

printf 'a\0b\na\0c\na\0b\n' >binary
run 0 cachesim --capacity 3 <binary
expect_lines 'hits\t1' 'misses\t2' 'ratio\t33.33%'

run 0 cachesim --capacity 1 /dev/null
expect_lines 'hits\t0' 'misses\t0' 'ratio\t0.00%'

awk 'BEGIN { for (i = 0; i < 1000; i++) print i % 100 }' >fits
for policy in lru adaptive; do
    run 0 cachesim --capacity 100 --policy $policy fits
    expect_lines 'hits\t900' 'misses\t100' 'ratio\t90.00%'
done

# rejects FILE MESSAGE: with no figures, which would be those of part of a trace.
rejects() {
    run 1 cachesim --capacity 3 "$1"
    expect_error "$2"
    expect_file /dev/null
}
mkdir folder
gzip <trace >trace.gz
printf 'a\nb\rc\r' >returns
{ echo a && head -c 16777217 /dev/zero; } >long
rejects missing 'missing: No such file'
rejects folder 'folder: Is a directory'
rejects trace.gz 'trace.gz: is compressed'
rejects returns 'returns:2: a carriage return'
rejects long 'long:2: a key of more than'

expect_write_error cachesim --capacity 3 trace

run 2 cachesim trace
expect_error 'usage: cachesim'
run 2 cachesim --capacity 3 trace trace
expect_error 'usage: cachesim'
run 2 cachesim --capacity 0 trace
expect_error '--capacity takes a whole number from 1'
run 2 cachesim --capacity 3 --policy random trace
expect_error '--policy takes lru or adaptive'
