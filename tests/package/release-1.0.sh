#!/bin/sh
# Programs written for release 1.0 work on this library, both as the binaries that they were and compiled again.
# They are 1.0's examples with their tests, the programs in its manual, its soak and its user of every type;
# and then its unit tests, but for those of its internals.
# shellcheck source=tests/package/common.sh
. "${srcdir:?}/tests/package/common.sh"
skip_if_instrumented

release=dda0f9fa8d4b9468c62a81db4b84fec3bb908678
new_libraries=$builddir/lib/.libs
[ -f "$new_libraries/libcreel.so" ] || skip "this build has no shared library"
if [ ! -e "$srcdir/.git" ] || ! git -C "$srcdir" cat-file -e "$release" 2>/dev/null; then
    skip "release 1.0 comes from git's history, which this tree lacks"
fi

old=$work/1.0
mkdir "$old"
git -C "$srcdir" archive "$release" | tar -x -C "$old"

compile() {
    $CC -std=c11 -pthread -D_GNU_SOURCE -I"$builddir" "$@"
}

# build_programs TREE: with that tree's headers and library.
build_programs() (
    cd "$1"
    link='-Iinclude -Llib/.libs -lcreel'
    # shellcheck disable=SC2086 # a list of flags
    {
        compile -Wall -Wextra -Werror -o soak -Itests tests/proof/soak*.c $link
        compile -Wall -Wextra -Werror -o user tests/detectors/user.c $link
        for example in $examples; do
            compile -Wall -Wextra -Werror -o "examples/$example" "examples/$example.c" examples/support.c $link
        done
    }
)

# run_programs TREE: on the new library, whichever one they were linked with.
run_programs() (
    cd "$1"
    export LD_LIBRARY_PATH="$new_libraries"
    ldd ./user | grep -qF "$new_libraries/" || fail "the programs would not load the new library"
    ./user
    ./soak --seconds 1
    for script in examples/cachesim examples/connection examples/crawler examples/policy_patterns \
        examples/resolver examples/wordfreq manual/examples; do
        env srcdir="$1" builddir="$1" CFLAGS=-O0 LDFLAGS=-Wl,--enable-new-dtags sh "tests/$script.sh" >log 2>&1 ||
            fail "1.0's tests/$script.sh in ${1##*/}: $(cat log)"
    done
)

# The harness wraps the library's own sleeps and clock, so this links the new objects, not the shared library.
run_unit_tests() (
    cd "$old/tests"
    rm -r base store cache/ghosts.c typed proof detectors package
    # One expects version 1.0.0. The others pose as a later release, and expect its status and fields to be
    # unknown. This is that release.
    for test in the_library_and_its_header_agree_on_the_version \
        every_status_has_its_own_message queue_stats_of_older_and_newer_sizes \
        cache_options_of_older_and_newer_sizes queue_options_of_another_size_are_padded_or_checked \
        queue_stats_of_another_size_are_cut_or_zeroed; do
        sed -i "/^TEST($test)/,/^}/d" common.c sized.c queue/arguments.c
    done
    flags="-I. -DHAVE_SYS_TIMERFD_H $("$PKG_CONFIG" --cflags check)"
    # shellcheck disable=SC2046,SC2086 # lists of flags
    {
        compile $flags -I"$srcdir/include" -I"$srcdir/lib" -c support/harness.c
        rm support/harness.c
        compile $flags -I../include -o unit harness.o ./*.c ./*/*.c "$new_libraries/libcore.a" \
            $("$PKG_CONFIG" --libs check) $("$PKG_CONFIG" --libs libuv 2>/dev/null) \
            -Wl,--wrap=creel_parker_wait,--wrap=creel_parker_post,--wrap=creel_now,--wrap=clock_gettime \
            -Wl,--wrap=creel_alloc,--wrap=creel_alloc_zeroed,--wrap=creel_alloc_aligned,--wrap=creel_realloc
    }
    ./unit
)

examples='cachesim connection crawler resolver wordfreq'

again=$work/compiled-again
cp -R "$old" "$again"
rm -r "$again/include"
ln -s "$srcdir/include" "$again/include"
ln -s "$new_libraries" "$again/lib/.libs"

mkdir "$old/lib/.libs"
compile -shared -fPIC -I"$old/include" -iquote "$old/lib" -Wl,-soname,libcreel.so.1 \
    -Wl,--version-script="$old/lib/creel.map" -o "$old/lib/.libs/libcreel.so" "$old"/lib/*.c "$old"/lib/*/*.c

for tree in "$old" "$again"; do
    build_programs "$tree"
    run_programs "$tree"
    echo "ok: ${tree##*/}"
done
run_unit_tests
