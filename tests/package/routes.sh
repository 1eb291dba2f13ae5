#!/bin/sh
# usage: routes.sh SOURCE-TREE
# The ways of taking creel in without installing it: two files, add_subdirectory, FetchContent, and the archive
# in a plugin. A program on each must work, and be clean under Helgrind.
tree=$1
set -- helgrind
# shellcheck source=tests/detectors/detector.sh
. "${srcdir:?}/tests/detectors/detector.sh"
user=$srcdir/tests/detectors/user.c

cp "$srcdir"/tests/package/consumer/* "$builddir"/amalgamation/creel.[ch] "$work"
cp -R "$tree" "$work/creel"
chmod -R u+w "$work/creel"
cd "$work" || exit

by_two_files() {
    $CC -std=c11 -Wall -Werror -c creel.c
    $CC -std=c11 -Wall -Werror -O2 -fPIC -gdwarf-4 -c creel.c -o optimized.o
    $CC -I. main.c creel.o -o two-files -pthread
    require_works ./two-files
    $CC -I. -O1 -gdwarf-4 "$user" optimized.o -o user -pthread
    require_clean ./user
}

# in_plugins LIBRARY
in_plugins() {
    for plugin in one two; do
        $CC -I. -shared -fPIC "$srcdir/tests/package/plugin.c" "$1" -o $plugin.so -pthread
    done
    $CC "$srcdir/tests/package/plugin_host.c" -o host -pthread -ldl
    ./host ./one.so ./two.so
}

# by_cmake FOLDER OPTION...
by_cmake() {
    folder=$1
    shift
    {
        cmake -S . -B "$folder" -DRACE_FREE_PROGRAM="$user" -DCMAKE_C_FLAGS=-gdwarf-4 "$@" &&
            MAKEFLAGS='' cmake --build "$folder"
    } >cmake.log 2>&1 || fail "cmake: $(cat cmake.log)"
    require_works "$folder/consumer"
    require_clean "$folder/user"
}

# As in a clone, nothing that Autotools generates is there.
make_repository() (
    cd creel || exit
    rm configure config.h.in Makefile.in aclocal.m4
    git init --quiet
    git add .
    git -c user.name=creel -c user.email=creel@localhost commit --quiet --message=release
    git tag release
)

# The installed package, where lib is a link to usr/lib and the library was configured for the link.
through_a_linked_libdir() {
    mkdir -p root/usr/lib
    ln -s usr/lib root/lib
    make_staged install "$work/stage"
    cp -R "$work/stage$libdir/." root/usr/lib
    cp -R "$work/stage$includedir" root/usr/include
    sed -e "s|@libdir@|$work/root/lib|" -e "s|@includedir@|$work/root/usr/include|" -e 's|@AMQP_LIBS@||' \
        "$srcdir/build-aux/creel-config.cmake.in" >root/lib/cmake/creel/creel-config.cmake
    by_cmake by-link -Dcreel_DIR="$work/root/lib/cmake/creel"
    by_cmake by-target -Dcreel_DIR="$work/root/usr/lib/cmake/creel"
}

by_two_files
in_plugins optimized.o
if [ -f "$builddir/lib/.libs/libcreel.a" ]; then
    in_plugins "$builddir/lib/.libs/libcreel.a"
else
    echo "SKIP: this build has no archive"
fi
rm creel.c creel.h
make_repository
by_cmake fetched -DCREEL_GIT="file://$work/creel"
by_cmake added -DCREEL_FOLDER="$work/creel" -DBUILD_SHARED_LIBS=ON
through_a_linked_libdir
