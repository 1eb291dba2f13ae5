#!/bin/sh
# After an install, man finds each name's page. An uninstall leaves nothing, links included.
# shellcheck source=tests/manual/common.sh
. "${srcdir:?}/tests/manual/common.sh"
require man

stage() {
    MAKEFLAGS='' "${MAKE:-make}" -s -C "$builddir" "$1" DESTDIR="$scratch/staged root" mandir=/man bindir=/man >/dev/null
}

stage install-data
stage install-data # over the links of the first

{
    documented_names
    for page in "$srcdir"/man/*.[157]; do
        basename "$page" | sed 's/\(.*\)\..$/\1 &/'
    done
} >names
while read -r name page; do
    found=$(man -M "$scratch/staged root/man" -w "${page##*.}" "$name") || found=/dev/null
    cmp -s "$found" "$srcdir/man/$page" || fail "man $name does not find $page"
done <names

stage uninstall
left=$(find "staged root" ! -type d)
[ -z "$left" ] || fail "uninstall left $left"
finish
