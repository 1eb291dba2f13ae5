#!/bin/sh
# A short exploration, then the schedules that once showed a real bug.
set -eu
explore=${builddir:?}/tests/proof/explore

"$explore"

tr -d '\r' <"${srcdir:?}/tests/proof/seeds.txt" | grep -v -e '^#' -e '^ *$' | while read -r scenario seed _; do
    "$explore" --scenario "$scenario" --seed "$seed"
done

# A schedule must owe nothing to those before it, or its seed would not replay it.
for scenario in $("$explore" --list); do
    together=$("$explore" --scenario "$scenario" --seed 1 --schedules 4 --trace 2>&1 >/dev/null | cksum)
    alone=$(for seed in 1 2 3 4; do "$explore" --scenario "$scenario" --seed $seed --trace; done 2>&1 >/dev/null | cksum)
    if [ "$together" != "$alone" ]; then
        echo "$scenario takes other steps when its schedules run alone" >&2
        exit 1
    fi
done
