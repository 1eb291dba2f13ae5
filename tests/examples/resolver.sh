#!/bin/sh
# The resolver asks its source once for each name and lifetime, and never caches a failure. It goes on
# answering while the source fails or hangs.
# shellcheck source=tests/examples/common.sh
. "${srcdir:?}/tests/examples/common.sh"

www='www.example\t192.0.2.1'
cdn='cdn.example\t198.51.100.1 198.51.100.2 203.0.113.1 203.0.113.2'
none='no\\x09where\tno such name'
nowhere=$(printf 'no\twhere')

# The lifetimes are 300, 60 and 30 seconds.
run 0 resolver --clients 16 www.example cdn.example "$nowhere" "$nowhere" +30 "$nowhere" cdn.example \
    +30 cdn.example www.example +240 www.example
expect_lines "$www\tanswered 16, asked 1" "$cdn\tanswered 16, asked 1" \
    "$none\tanswered 16, asked 1" "$none\tanswered 16, asked 0" \
    "$none\tanswered 16, asked 1" "$cdn\tanswered 16, asked 0" \
    "$cdn\tanswered 16, asked 1" "$www\tanswered 16, asked 0" \
    "$www\tanswered 16, asked 1"

run 1 resolver --clients 1 broken.example broken.example
expect_lines 'broken.example\tserver failure\tanswered 0, asked 1' 'broken.example\tserver failure\tanswered 0, asked 1'

# An answer too heavy for the cache still reaches its client, and evicts nothing.
run 0 resolver --clients 1 --bytes 40 www.example cdn.example cdn.example www.example
expect_lines "$www\tanswered 1, asked 1" "$cdn\tanswered 1, asked 1" "$cdn\tanswered 1, asked 1" \
    "$www\tanswered 1, asked 0"

# A refresh keeps the answer past its first lifetime.
run 0 resolver --refresh 100 www.example +200 www.example www.example @down +150 www.example www.example \
    +30 www.example
expect_lines "$www\tanswered 8, asked 1" "$www\tanswered 8, asked 1" "$www\tanswered 8, asked 0" \
    "$www\tanswered 8, asked 1" "$www\tanswered 8, asked 0" "$www\tanswered 8, asked 1"

# One refresh hangs, and is still hanging at the end. Only a name that is not cached fails.
run 1 resolver --clients 1 --refresh 100 www.example @hang +100 www.example www.example cdn.example
expect_lines "$www\tanswered 1, asked 1" "$www\tanswered 1, asked 1" "$www\tanswered 1, asked 0" \
    'cdn.example\tserver failure\tanswered 0, asked 1'

run 0 resolver www.example cdn.example @flush=ample @flush=cdn.example www.example cdn.example @flush=example
expect_lines "$www\tanswered 8, asked 1" "$cdn\tanswered 8, asked 1" 'ample\tflushed 0' 'cdn.example\tflushed 1' \
    "$www\tanswered 8, asked 0" "$cdn\tanswered 8, asked 1" 'example\tflushed 2'

run 2 resolver @sideways
expect_error 'not a command'
expect_write_error resolver www.example
run 2 resolver +soon
expect_error '+SECONDS takes a whole number'
run 2 resolver
expect_error 'usage: resolver'
