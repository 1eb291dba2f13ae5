#!/bin/sh
# The headers, the shared library and the man pages agree on every name, prototype and struct.
# shellcheck source=tests/manual/common.sh
. "${srcdir:?}/tests/manual/common.sh"

# code HEADER...: their text on one line, without comments.
code() {
    cat "$@" | tr '\n' ' ' | sed -E 's|/\*[^*]*\*+([^/*][^*]*\*+)*/||g'
}

# The public names on standard input. Include guards and names that end in _ are private.
names() {
    tr -cs 'A-Za-z0-9_' '\n' | grep -E '^(creel|CREEL)_' | grep -Ev '_H?$' | sort -u
}

# within FILE FILE COMPLAINT: every name in the first sorted file is in the second.
within() {
    [ -s "$1" ] || fail "found no $1 names"
    for name in $(comm -23 "$1" "$2"); do
        fail "$name $3"
    done
}

code "$srcdir/include/creel.h" "$srcdir"/include/creel/*.h "$srcdir"/include/creel/typed/*.h >headers
names <headers >declared
grep -Eo 'enum creel_[a-z_]+ \{[^}]*' headers | names | grep '^CREEL' >enumerators
grep -Eo 'creel_[a-z0-9_]+\(' headers | names >functions
grep -Eo 'static inline [a-z0-9_ *]+\(' headers | grep -Eo '[a-z0-9_]+\(' | names >inline
{
    comm -23 functions inline
    grep -Eo 'extern const [^;]+' headers | cut -d ' ' -f 4-
} | names >external

documented_names | cut -d ' ' -f 1 | sort >indexed
for name in $(uniq -d indexed); do
    fail "$name is in the NAME of two pages"
done
comm -23 declared enumerators >findable
within findable indexed "is in no page's NAME"

cat "$srcdir"/man/*.[1357] | grep -Ev '^\.(Dt|Ev|It Ev) ' | names >mentioned
within enumerators mentioned "is in no page"
{
    cat declared
    printf '%s\n' "$srcdir"/man/*.[1357] | sed 's|.*/||'
} | names >known
within mentioned known "is in a page, but in no header"

for page in "$srcdir"/man/*.3; do
    header=$(sed -n 's/^\.In //p' "$page" | head -n 1)
    # A header may keep its parts in a folder of the same name.
    code "$srcdir/include/$header" "$srcdir/include/${header%.h}"/*.h 2>/dev/null | tr -d ' ' >squeezed
    awk -f "$srcdir/tests/manual/declarations.awk" "$page" | tee -a shown >declarations
    while read -r declaration; do
        grep -Fq "$(printf %s "$declaration" | tr -d ' ')" squeezed ||
            fail "${page##*/} shows what $header does not declare: $declaration"
    done <declarations
done
grep -Eo 'creel_[a-z0-9_]+\(' shown | names >prototyped
within functions prototyped "is in no page's SYNOPSIS"

library=$builddir/lib/.libs/libcreel.so
if [ -f "$library" ]; then
    set -- "$library"
    if has_amqp; then
        set -- "$@" "$builddir/lib/.libs/libcreel-amqp.so"
    else
        sed -i '/^creel_amqp_/d' external
    fi
    # Absolute symbols are version names, and AddressSanitizer adds one of its own for each global.
    nm -D --defined-only "$@" | awk 'NF == 3 && $2 != "A" && $3 !~ /^__odr_asan/ { sub(/@.*/, "", $3); print $3 }' |
        sort -u >exported
    within external exported "is declared, but not exported"
    within exported external "is exported, but not declared"
else
    echo "SKIP: exports not checked: this build has no shared library"
fi
finish
