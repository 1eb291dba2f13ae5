#!/bin/sh
# usage: run.sh [--all-layers] DIRECTORY [BUG...]
# Plants each bug of every bugs.txt in DIRECTORY/source, a spare copy of the source tree, and says which layer of
# testing caught it. Fails if one survives. The layers' output is kept in DIRECTORY/logs/.
set -efu

# The cheapest first.
layers='scenarios linearizability sweep soak explorer-asan unit tsan helgrind'

all_layers=false
if [ "${1-}" = --all-layers ]; then
    all_layers=true
    shift
fi
here=$(cd "$(dirname "$0")" && pwd)
cd "${1:?usage: run.sh [--all-layers] DIRECTORY [BUG...]}"
shift

# Works from a subshell too, and from a layer whose output is going to a log.
exec 3>&2
trap 'exit 1' USR1
die() {
    echo "planted: $*" >&3
    kill -s USR1 $$
    exit 1
}

lists=$(find source/tests -name bugs.txt | sort)
bugs() {
    # shellcheck disable=SC2086 # a list of files
    awk -v tree=source "$@" -f "$here/plant.awk" $lists
}

# build NAME PROGRAM...: makes them from the source as it stands. NAME is "plain" or a sanitizer.
build() {
    directory=$1
    shift
    if [ ! -f "$directory/Makefile" ]; then
        flags='-O0 -g1'
        [ "$directory" = plain ] || flags="$flags -fsanitize=$directory"
        mkdir -p "$directory"
        (cd "$directory" && ../source/configure --disable-shared CC="${CC:-cc}" CXX=no CFLAGS="$flags") \
            >logs/build.log 2>&1 || die "cannot configure: $(tail -n 20 logs/build.log)"
    fi
    "${MAKE:-make}" -C "$directory" "$@" >logs/build.log 2>&1 ||
        die "cannot build: $(tail -n 20 logs/build.log)"
}

# explore BUILD OPTION...
explore() {
    directory=$1
    shift
    build "$directory" tests/proof/explore
    timeout 300 "$directory/tests/proof/explore" --schedules 100000 "$@"
}

# run_tests BUILD PROGRAMS CASE COMMAND...: runs each program under the command. An empty CASE means all.
run_tests() (
    directory=$1
    programs=${2:-${UNIT_TESTS:?}}
    [ -z "$3" ] || export CK_RUN_CASE="$3"
    shift 3
    for program in $programs; do
        build "$directory" "$program"
        "$@" "$directory/$program" || exit 1
    done
)

# run_layer LAYER [PATTERN | PROGRAM [CASE]]. Running out of time counts as failing: many bugs hang.
run_layer() {
    case $1 in
    scenarios) explore plain --scenario "${2:-*}" --except 'history_*' ;;
    linearizability) explore plain --scenario "${2:-history_*}" ;;
    explorer-asan) explore address --scenario "${2:-*}" ;;
    sweep) run_tests plain tests/proof/sweep '' timeout 120 ;;
    unit) run_tests plain "${2-}" "${3-}" timeout 120 ;;
    soak) build plain tests/proof/soak && timeout 30 plain/tests/proof/soak --seconds 3 ;;
    tsan) run_tests thread "${2-}" "${3-}" timeout 600 ;;
    helgrind)
        run_tests plain "${2-}" "${3-}" timeout 600 \
            valgrind --quiet --tool=helgrind --error-exitcode=99 --fair-sched=yes --max-threads=1200
        ;;
    *) die "no layer is called $1" ;;
    esac
}

# passes LOG LAYER...
passes() {
    log=logs/$1.log
    shift
    run_layer "$@" >"$log" 2>&1 </dev/null
}

# A detector gets no credit for a test that fails under it with no report of its own.
has_report() {
    case $1 in
    helgrind) grep -q 'Possible data race' "$log" ;;
    explorer-asan) grep -q 'ERROR: AddressSanitizer' "$log" ;;
    tsan) grep -q 'ThreadSanitizer: data race' "$log" ;;
    esac
}

# catches BUG LAYER...: also notes the layer, which has yet to show that it passes without the bug.
catches() {
    caught_bug=$1
    shift
    ! passes "$caught_bug.$1" "$@" && has_report "$1" || return 1
    echo "$*" >>logs/catchers
    caught="$caught $1"
}

# hunt BUG FIRST-LAYER...: sets `caught` to the layers that caught it.
hunt() {
    caught=
    if ! $all_layers && catches "$@"; then
        return
    fi
    for layer in $layers; do
        if catches "$1" "$layer" && ! $all_layers; then
            return
        fi
    done
}

# try BUG FILE FIRST-LAYER...
try() {
    bug=$1
    file=source/$2
    shift 2
    bugs -v action=plant -v bug="$bug" >logs/planted.c
    cp "$file" logs/original.c
    cp -f logs/planted.c "$file"
    hunt "$bug" "$@"
    cp -f logs/original.c "$file"
    printf '%-44s%s\n' "$bug" "${caught:- SURVIVED}"
}

bugs -v action=check
mkdir -p logs
bugs -v action=list >logs/bugs
for name; do
    grep -q "^$name " logs/bugs || die "no bug is called $name"
done

planted=0
survivors=0
: >logs/catchers
while read -r name details; do
    case " ${*:-$name} " in
    *" $name "*) ;;
    *) continue ;;
    esac
    # shellcheck disable=SC2086 # a file, a layer and its arguments
    try "$name" $details
    planted=$((planted + 1))
    [ -n "$caught" ] || survivors=$((survivors + 1))
done <logs/bugs

sort -u -o logs/catchers logs/catchers
while read -r catcher; do
    # shellcheck disable=SC2086 # a layer and its arguments
    passes control $catcher || die "$catcher fails with no bug planted: $(tail -n 20 logs/control.log)"
done <logs/catchers

echo "$planted planted, $((planted - survivors)) caught, $survivors survived"
[ "$survivors" = 0 ]
