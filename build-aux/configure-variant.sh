#!/bin/sh
# usage: configure-variant.sh SRCDIR NAME [OPTION...]
# Configures a second build in variants/NAME, unless it is there already with the same options.
set -eu
srcdir=$1
variant=variants/$2
shift 2

options=$*
[ "$(cat "$variant/options" 2>/dev/null)" = "$options" ] || rm -rf "$variant"
mkdir -p "$variant"

# Autoconf refuses a source tree that has been configured in place, so build from a copy of such a one.
if [ -f "$srcdir/config.status" ]; then
    "${MAKE:-make}" -s distdir distdir="$variant/source"
    srcdir=$PWD/$variant/source
fi

cd "$variant"
if [ ! -f options ]; then
    "$srcdir/configure" --quiet "$@"
    printf '%s\n' "$options" >options
fi
