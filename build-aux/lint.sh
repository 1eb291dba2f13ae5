#!/bin/sh
# usage: lint.sh SRCDIR format
#        lint.sh SRCDIR style
#        lint.sh SRCDIR tidy [PREPROCESSOR-FLAG...]
set -eu
srcdir=$1
action=$2
shift 2

code() {
    find "$srcdir/include" "$srcdir/lib" "$srcdir/tests" "$srcdir/bench" "$srcdir/examples" "$srcdir/tools" \
        \( -name '*.[ch]' -o -name '*.cc' -o -name '*.cpp' -o -name '*.hh' -o -name '*.hpp' \) -print0
}

scripts() {
    printf '%s\0' "$srcdir/bootstrap" "$srcdir/.ci/run"
    find "$srcdir/build-aux" "$srcdir/tests" "$srcdir/bench" "$srcdir/examples" "$srcdir/man" \
        -name '*.sh' ! -name ltmain.sh -print0
}

# tidy PATH-PATTERN ARGUMENT...
tidy() {
    pattern=$1
    shift
    # shellcheck disable=SC2059,SC2086 # a list of files, each after the same folder
    code | grep -zE "^$srcdir/$pattern" | grep -zvxF "$(printf "$srcdir/%s\n" ${UNBUILT:-none})" |
        xargs -0 -P "$(getconf _NPROCESSORS_ONLN)" -I '{}' clang-tidy --quiet '{}' "$@" \
            -fno-caret-diagnostics # no count of the warnings hidden in system headers
}

status=0
case $action in
format)
    code | xargs -0 clang-format -i
    ;;
style)
    code | xargs -0 clang-format --dry-run --Werror || status=1
    scripts | xargs -0 shellcheck --external-sources --source-path="$srcdir:SCRIPTDIR" || status=1
    # The style level would look each cross-reference up among the installed pages.
    find "$srcdir/man" -name '*.[1-9]' -exec mandoc -Tlint -Wwarning {} + || status=1
    ;;
tidy)
    for file in ${UNBUILT-}; do
        echo "SKIP: clang-tidy on $file, which this build leaves out"
    done
    tidy 'lib/.*\.c$' --checks=concurrency-mt-unsafe -- -std=c11 "$@" || status=1
    tidy '(tests|bench|examples|tools)/.*\.c$' -- -std=c11 "$@" || status=1
    tidy 'bench/.*\.(cc|cpp)$' -- -std=c++17 "$@" || status=1
    ;;
esac
exit $status
