#!/bin/sh
# A short exploration, then the schedules that once showed a real bug.
set -eu
explore=${builddir:?}/tests/proof/explore

fail() {
    echo "$*" >&2
    exit 1
}

"$explore"

tr -d '\r' <"${srcdir:?}/tests/proof/seeds.txt" | grep -v -e '^#' -e '^ *$' | while read -r scenario seed _; do
    "$explore" --scenario "$scenario" --seed "$seed"
done

for bad in --schedules=0 --seed=-1 --jobs=x --scenario=no_such_scenario --except='*' --hours=1 2; do
    status=0
    "$explore" "$bad" 2>/dev/null || status=$?
    [ $status = 2 ] || fail "explore did not refuse $bad"
done

# steps SCENARIO FIRST-SEED SCHEDULES
steps() {
    { "$explore" --scenario "$1" --seed "$2" --schedules "$3" --trace >/dev/null; } 2>&1
}

# A schedule must owe nothing to those before it, or its seed would not replay it.
for scenario in $("$explore" --list); do
    together=$(steps "$scenario" 1 4)
    alone=$(for seed in 1 2 3 4; do steps "$scenario" $seed 1; done)
    [ -n "$together" ] || fail "$scenario left no trace"
    [ "$together" = "$alone" ] || fail "$scenario takes other steps when its schedules run alone"
done
