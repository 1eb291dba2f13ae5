#!/bin/sh
# A short soak. `make soak` runs the long one.
set -u
soak=${builddir:?}/tests/proof/soak

for bad in --seconds=0 --seconds=2x --seconds= --hours=1 2; do
    "$soak" "$bad" 2>/dev/null
    [ $? = 2 ] || { echo "soak did not refuse $bad"; exit 1; }
done

report=$("$soak" --seconds 2) || exit
echo "$report"
if [ "$(uname)" = Linux ] && ! grep -qE '^#define CREEL_(DISABLE_FAST_MUTEX|PORTABLE) ' "$builddir/config.h"; then
    mutex=fast
else
    mutex=pthread
fi
echo "$report" | grep -q "on the $mutex mutex" || { echo "soak did not use the $mutex mutex"; exit 1; }
