#!/bin/sh
# Each planted bug must keep up with the library, though only `make check-planted` builds them.
here=${srcdir:?}/tests/proof/planted
find "$srcdir/tests" -name bugs.txt -exec awk -v action=check -v tree="$srcdir" -f "$here/plant.awk" {} +
