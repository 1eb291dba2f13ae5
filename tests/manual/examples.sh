#!/bin/sh
# Builds and runs each program in the man pages and the README, and compares its output with what they show.
# shellcheck source=tests/manual/common.sh
. "${srcdir:?}/tests/manual/common.sh"

libraries=$builddir/lib/.libs

compile() {
    # shellcheck disable=SC2086 # the compiler and its flags are lists of words
    $CC ${CFLAGS-} -Wall -Wextra -Wpedantic -Wconversion -Werror -pthread -I"$srcdir/include" "$@"
}

# A program for libcreel-amqp is only compiled here, because it needs a broker to run.
try() {
    if grep -q '<creel/amqp.h>' "$1.c"; then
        compile -c "$1.c"
        return
    fi
    # shellcheck disable=SC2086 # a list of flags
    compile -o "$1" "$1.c" ${LDFLAGS-} -L"$libraries" -Wl,-rpath,"$libraries" -lcreel &&
        timeout 60 "./$1" >"$1.actual" &&
        diff -u "$1.expected" "$1.actual"
}

for document in "$srcdir"/man/*.[37] "$srcdir/README.md"; do
    name=${document##*/}
    awk -v name="$name" -f "$srcdir/tests/manual/examples.awk" "$document"
    [ -f "$name-1.c" ] || fail "$name has no example"
done

for source in *.c; do
    if try "${source%.c}"; then
        echo "ok: $source"
    else
        fail "$source"
    fi
done
finish
