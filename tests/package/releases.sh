#!/bin/sh
# Programs written for each earlier release work on this library, both as the binaries that they were and compiled
# again. They are its examples with their tests, the programs in its manual, and its user of every type.
# Mailbox files that release 1.1 writes open whole.
# shellcheck disable=SC2016,SC2046,SC2086 # lists of flags and files; the commands of `work` expand their own variables
# shellcheck source=tests/mailbox/common.sh
. "${srcdir:?}/tests/mailbox/common.sh"
skip_if_instrumented

new_libraries=$builddir/lib/.libs
[ -f "$new_libraries/libcreel.so" ] || skip "this build has no shared library"
examples='cachesim connection crawler resolver wordfreq'

compile() {
    $CC -std=c11 -pthread -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I"$work" "$@"
}

# build_programs TREE: with that tree's headers and library.
build_programs() (
    cd "$1"
    set -- -Wall -Wextra -Werror -Iinclude -Llib/.libs -lcreel
    compile -o user tests/detectors/user.c "$@"
    for example in $examples; do
        compile -o "examples/$example" "examples/$example.c" examples/support.c "$@"
    done
    [ ! -d tools ] || compile -o tools/creel-mailbox tools/*.c "$@"
)

# run_programs TREE: on the new library, whichever one they were linked with.
run_programs() (
    cd "$1"
    export LD_LIBRARY_PATH="$new_libraries"
    ldd ./user | grep -qF "$new_libraries/" || fail "the programs would not load the new library"
    ./user
    for script in examples/cachesim examples/connection examples/crawler examples/policy_patterns \
        examples/resolver examples/wordfreq manual/examples mailbox/readme; do
        [ ! -f "tests/$script.sh" ] ||
            env srcdir="$1" builddir="$1" CFLAGS=-O0 LDFLAGS=-Wl,--enable-new-dtags sh "tests/$script.sh" >log 2>&1 ||
            fail "tests/$script.sh in ${1##*/}: $(cat log)"
    done
    echo "ok: ${1##*/}"
)

# try_release NAME COMMIT
try_release() {
    if [ ! -e "$srcdir/.git" ] || ! git -C "$srcdir" cat-file -e "$2" 2>/dev/null; then
        skip "release $1 comes from git's history, which this tree lacks"
    fi
    old=$work/$1 again=$work/$1-compiled-again
    mkdir "$old"
    git -C "$srcdir" archive "$2" | tar -x -C "$old"
    cp -R "$old" "$again"
    rm -r "$again/include"
    ln -s "$srcdir/include" "$again/include"
    ln -s "$new_libraries" "$again/lib/.libs"

    mkdir "$old/lib/.libs"
    compile -shared -fPIC -I"$old/include" -iquote "$old/lib" -Wl,-soname,libcreel.so.1 \
        -Wl,--version-script="$(find "$old" -name creel.map)" -o "$old/lib/.libs/libcreel.so" \
        $(find "$old/lib" -name '*.c' ! -path '*/amqp/*')
    ln -s libcreel.so "$old/lib/.libs/libcreel.so.1"
    for tree in "$old" "$again"; do
        build_programs "$tree"
        run_programs "$tree"
    done
}

tool_of_1_1() {
    LD_LIBRARY_PATH=$work/1.1/lib/.libs "$work/1.1/tools/creel-mailbox" "$@"
}

try_files_of_1_1() {
    # The ring wraps, and a worker dies with a message.
    tool_of_1_1 create jobs --capacity 256K
    for _ in 1 2 3; do
        seq 1500 | tool_of_1_1 put jobs
        tool_of_1_1 get jobs --all -t 0 >/dev/null
    done
    awk 'BEGIN { for (i = 0; i < 300; i++) print line = line "x" i % 10 }' >lines
    tool_of_1_1 put jobs <lines
    tool_of_1_1 seal jobs

    mkfifo gate
    tool_of_1_1 work jobs -- sh -c 'echo >gate; read -r _ <gate; kill -9 $PPID' 2>/dev/null &
    read -r _ <gate
    has jobs taken=1 waiting=299
    ! creel-mailbox get jobs -t 0 2>err || fail "a file was migrated while release 1.1 had it open"
    echo >gate
    wait $! || true

    exits 0 creel-mailbox list jobs
    mv out before
    exits 0 creel-mailbox seal jobs
    has jobs put=4800 done=4500 waiting=300
    exits 0 creel-mailbox list jobs
    cmp before out
    ! tool_of_1_1 stats jobs 2>err || fail "release 1.1 opened a file that had been migrated"
    exits 0 creel-mailbox get jobs --all
    cmp lines out
    echo "ok: the files of 1.1"
}

grep -v HAVE_AMQP "$builddir/config.h" >config.h
try_release 1.0 dda0f9fa8d4b9468c62a81db4b84fec3bb908678
try_release 1.1 2ca5f7ad8f72a32fd80bfbeffad81f2dcb614606
try_files_of_1_1
