#!/bin/sh
# Both policies on the recorded traces in $CREEL_TRACES; see docs/cache-policy.md. Prints the hit ratios.
# shellcheck source=tests/examples/common.sh
. "${srcdir:?}/tests/examples/common.sh"

[ -r "${CREEL_TRACES:-}/hits.tsv" ] || skip "CREEL_TRACES does not name a folder of traces with their hits.tsv"

tail -n +2 "$CREEL_TRACES/hits.tsv" >"$work/table"
while read -r trace requests _ capacity expected _; do
    [ -f "$work/$trace" ] || gzip -dc "$CREEL_TRACES/$trace.txt.gz" >"$work/$trace"
    lru=$(hits lru "$capacity" "$work/$trace")
    [ "$lru" = "$expected" ] || fail "$trace at $capacity: LRU has $lru hits, not $expected"
    adaptive=$(hits adaptive "$capacity" "$work/$trace")
    echo "$trace $capacity $requests $lru $adaptive"
done <"$work/table" >"$work/rows"

awk '{
    gain = 100 * ($5 - $4) / $3
    total += gain
    if (NR == 1 || gain < worst)
        worst = gain
    printf "%-10s %6d  lru %5.2f  adaptive %5.2f  gain %+.2f\n", $1, $2, 100 * $4 / $3, 100 * $5 / $3, gain
}
END {
    printf "mean gain %+.2f, worst %+.2f\n", total / NR, worst
    exit !(NR == 12 && total / NR >= 2.4 && worst >= -0.3)
}' "$work/rows" || fail "over 12 rows, ADAPTIVE must gain a mean of 2.4 points and nowhere lose more than 0.3"
