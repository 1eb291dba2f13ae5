#!/bin/sh
# A short soak. `make soak` runs the long one.
set -u
soak=${builddir:?}/tests/proof/soak

for bad in --seconds=0 --seconds=2x --seconds= --hours=1 2; do
    "$soak" "$bad" 2>/dev/null
    [ $? = 2 ] || { echo "soak did not refuse $bad"; exit 1; }
done
exec "$soak" --seconds 2
