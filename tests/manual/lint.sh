#!/bin/sh
# The pages are clean mdoc, and each has the sections that readers look for.
# shellcheck source=tests/manual/common.sh
. "${srcdir:?}/tests/manual/common.sh"
require mandoc

# mandoc finds the targets of cross-references in the current folder. The system's own pages may be absent.
cd "$srcdir/man"
complaints=$(mandoc -Tlint ./*.[1357] 2>/dev/null | awk '!/referenced manual not found/ || /Xr creel/')
[ -z "$complaints" ] || fail "$complaints"

for page in *.3; do
    for section in SYNOPSIS DESCRIPTION COST CONCURRENCY EXAMPLES ERRORS; do
        grep -qx ".Sh $section" "$page" || fail "$page has no $section"
    done
    grep -q "Xr ${page%.3} 3" creel.7 || fail "creel.7 does not list $page"
done
for page in *.[15]; do
    [ -f "$page" ] || continue
    grep -qx ".Sh DESCRIPTION" "$page" || fail "$page has no DESCRIPTION"
    grep -q "Xr ${page%.?} ${page##*.}" creel.7 || fail "creel.7 does not list $page"
done
for page in *.1; do
    for section in SYNOPSIS 'EXIT STATUS' EXAMPLES; do
        [ ! -f "$page" ] || grep -qx ".Sh $section" "$page" || fail "$page has no $section"
    done
done
finish
