#!/bin/sh
# Both policies, at 1000 entries, on patterns that defeat one simple policy or another; see docs/cache-policy.md.
# Prints the hit ratios. They vary a little with the random hash key, and each bound is far outside that.
# shellcheck source=tests/examples/common.sh
. "${srcdir:?}/tests/examples/common.sh"

requests=100000

# pattern NAME LEAST KEY: ADAPTIVE gains at least LEAST points on LRU when request i is for the awk expression
# KEY. pick(n) is a whole number below n, from a generator that is the same in every awk.
pattern() {
    awk "function pick(n) { state = state * 48271 % 2147483647; return state % n }
        BEGIN { state = 1; for (i = 0; i < $requests; i++) print ($3) }" >"$work/trace"
    lru=$(hits lru 1000 "$work/trace")
    adaptive=$(hits adaptive 1000 "$work/trace")
    awk -v name="$1" -v least="$2" -v lru="$lru" -v adaptive="$adaptive" -v requests=$requests 'BEGIN {
        gain = 100 * (adaptive - lru) / requests
        printf "%-36s lru %5.1f  adaptive %5.1f  gain %+.1f\n", name, 100 * lru / requests,
            100 * adaptive / requests, gain
        exit gain < least
    }' || fail "$1: the gain should be at least $2"
}

pattern 'loop over 1100 keys' 40 'i % 1100'
pattern 'loop over 3000 keys' 10 'i % 3000'
pattern 'loop over 10000 keys' 0 'i % 10000'
pattern 'loop over 1500 keys, in a full cache' 20 'i < 20000 ? "old" pick(1200) : i % 1500'
pattern 'scans between uses of 800 hot keys' 11 'i % 5000 < 2000 ? pick(800) : "scan" i'
pattern 'the same, each scanned key twice' 0 'i % 5000 < 2000 ? pick(800) : "scan" int(i / 2)'
pattern 'skewed popularity' 5 'int(exp(pick(1000000) / 100000))'
pattern '800 keys, replaced every 3000 requests' -1.5 'int(i / 3000) "-" pick(800)'
pattern 'a sliding window of 800 keys' -6 'int(i / 10) + pick(800)'
pattern 'each key again 600 requests later' -1 'int(i / 2) - i % 2 * 300'
