#!/bin/sh
# Each public header compiles alone, and twice over, as C99, C11 and C++11.
# shellcheck source=tests/package/common.sh
. "${srcdir:?}/tests/package/common.sh"

# compile_each COMPILER LANGUAGE STANDARD
compile_each() {
    for header in creel.h creel/*.h; do
        printf '#include <%s>\n#include <%s>\nint main(void) { return 0; }\n' "$header" "$header" |
            $1 -x "$2" -std="$3" -pedantic -Wall -Wextra -Wconversion -Wshadow -Wundef -Werror -I. -fsyntax-only - ||
            fail "$header as $3"
    done
}

cd "$srcdir/include" || exit
for header in creel/*.h; do
    [ "$header" != creel/amqp.h ] || continue # it belongs to another library
    echo '#include <creel.h>' | $CC -I. -MM -x c - | grep -qF "$header" || fail "creel.h leaves out $header"
done
compile_each "$CC" c c99
compile_each "$CC" c c11
$CXX --version >/dev/null 2>&1 || skip "no C++ compiler"
compile_each "$CXX" c++ c++11
