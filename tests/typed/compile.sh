#!/bin/sh
# Each mistake in misuse.c must fail to compile with no warning flags, and the file without them must be clean.
# shellcheck source=tests/examples/common.sh
. "${srcdir:?}/tests/examples/common.sh"

source=$srcdir/tests/typed/misuse.c
strict='-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wcast-qual -Wundef -Werror'

# compile FILE FLAG...: with $compiler, which holds several words.
compile() {
    # shellcheck disable=SC2086
    $compiler -fsyntax-only -I"$srcdir/include" "$@" 2>"$work/err"
}

check_compiler() {
    compiler=$1
    # shellcheck disable=SC2086
    compile "$source" $strict || fail "$compiler rejects correct code: $(cat "$work/err")"
    lines=$(grep -n 'RIGHT(' "$source" | grep -v '#define' | cut -d: -f1)
    [ -n "$lines" ] || fail "no mistakes to try"
    for line in $lines; do
        sed "${line}s/RIGHT(/WRONG(/" "$source" >"$work/wrong.c"
        if compile "$work/wrong.c"; then
            fail "$compiler accepts line $line: $(sed -n "${line}p" "$work/wrong.c")"
        fi
    done
}

check_compiler "${CC:?} -std=c99"

sed '/job_queue_close/s/RIGHT(/WRONG(/' "$source" >"$work/wrong.c"
compile "$work/wrong.c" -DCREEL_TYPED_WARN_ONLY -Wno-error=incompatible-pointer-types ||
    fail "CREEL_TYPED_WARN_ONLY still gives an error: $(cat "$work/err")"

if ${CXX:-false} --version >/dev/null 2>&1; then
    check_compiler "$CXX -x c++ -std=c++11"
    printf '#include <creel.h>\n#include <string>\nCREEL_DEFINE_QUEUE(texts, ITEM);\n' >"$work/class.cc"
    compile "$work/class.cc" -DITEM='std::string *' || fail "a pointer to a class is refused"
    if compile "$work/class.cc" -DITEM=std::string; then
        fail "an item that does not survive memcpy is accepted"
    fi
else
    echo "no C++ compiler: checked C only"
fi

# A call that compares padding warns if, and only if, the compiler cannot clear it.
cat >"$work/compare.c" <<'END'
#include <creel.h>
struct padded { char kind; int id; };
int compare(const struct padded *a, const struct padded *b);
CREEL_DEFINE_LIST_WITH(list, ITEM, NULL, NULL, COMPARE);
creel_status drop(list *items, const ITEM *item) { return list_remove(items, *item); }
END

# warns ITEM COMPARE FLAG...
warns() {
    item=$1 compare=$2
    shift 2
    # shellcheck disable=SC2086
    $CC -c -o "$work/compare.o" -I"$srcdir/include" $strict -DITEM="$item" -DCOMPARE="$compare" "$@" \
        "$work/compare.c" 2>"$work/err" && return 1
    grep -q 'cannot clear padding' "$work/err" || fail "$item: $(cat "$work/err")"
}

# shellcheck disable=SC2086
if echo 'void f(int *p) { __builtin_clear_padding(p); }' | $CC -Werror -fsyntax-only -x c - 2>/dev/null; then
    ! warns 'struct padded' NULL || fail "a warning, though the padding is cleared"
else
    warns 'struct padded' NULL -O2 || fail "padding is compared in silence"
    ! warns 'struct padded' NULL -DCREEL_TYPED_NO_PADDING || fail "CREEL_TYPED_NO_PADDING has no effect"
    ! warns 'struct padded' compare || fail "a warning, though there is a compare function"
    ! warns 'char *' NULL || fail "a warning for a pointer"
fi
