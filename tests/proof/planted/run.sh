#!/bin/sh
# usage: run.sh DIRECTORY [BUG...]
# Plants each bug of every bugs.txt in DIRECTORY/source, a spare copy of the source tree. Fails unless the layer
# of testing that the bug names catches it, and passes without it. The layers' output is kept in DIRECTORY/logs/.
set -efu

here=$(cd "$(dirname "$0")" && pwd)
cd "${1:?usage: run.sh DIRECTORY [BUG...]}"
shift

schedules=30000
patience=120         # seconds, for a test that should end
patience_for_hang=10 # and for one that should not

die() {
    echo "planted: $*" >&2
    exit 1
}

lists=$(find source/tests -name bugs.txt | sort)
bugs() {
    # shellcheck disable=SC2086 # a list of files
    awk -v tree=source "$@" -f "$here/plant.awk" $lists
}

# select_layer LAYER [ARGUMENT...]: sets the variables that say what to build, how to run it, and what a real
# catch prints. A detector gets no credit for a test that fails under it with no report of its own.
select_layer() {
    build=plain programs=${2:-${UNIT_TESTS:?}} case=${3-} runner='' options='' report=.
    case $1 in
    scenarios) select_explorer "${2:-*} --except history_*" ;;
    linearizability) select_explorer "${2:-history_*}" ;;
    explorer-asan)
        select_explorer "${2:-*}"
        build=address report='ERROR: AddressSanitizer'
        ;;
    sweep) programs=tests/proof/sweep case=${2-} ;;
    soak) programs=tests/proof/soak options='--seconds 3' ;;
    unit) ;;
    tsan) build=thread report='ThreadSanitizer: data race' ;;
    helgrind)
        runner='valgrind --quiet --tool=helgrind --error-exitcode=99 --fair-sched=yes --max-threads=1200'
        report='Possible data race'
        ;;
    *) die "no layer is called $1" ;;
    esac
}

select_explorer() {
    programs=tests/proof/explore options="--schedules $schedules --scenario $1"
}

# Makes the selected programs from the source as it stands.
make_layer() {
    if [ ! -f "$build/Makefile" ]; then
        flags='-O0 -g1'
        [ "$build" = plain ] || flags="$flags -fsanitize=$build"
        mkdir -p "$build"
        (cd "$build" && ../source/configure --disable-shared CC="${CC:-cc}" CXX=no CFLAGS="$flags") \
            >logs/build.log 2>&1 </dev/null || die "cannot configure: $(tail -n 20 logs/build.log)"
    fi
    # shellcheck disable=SC2086 # a list of programs
    "${MAKE:-make}" -C "$build" $programs >logs/build.log 2>&1 </dev/null ||
        die "cannot build for $bug: $(tail -n 20 logs/build.log)"
}

# run_layer LOG HANGS: prints "passed", "failed" or "hung".
run_layer() (
    [ -z "$case" ] || export CK_RUN_CASE="$case"
    seconds=$patience
    ! $2 || seconds=$patience_for_hang
    status=0
    : >"$1"
    for program in $programs; do
        # shellcheck disable=SC2086 # lists of words
        timeout "$seconds" $runner "$build/$program" $options >>"$1" 2>&1 </dev/null || status=$?
        [ $status = 0 ] || break
    done
    if [ $status = 0 ]; then
        echo passed
    elif [ $status = 124 ] || grep -q -e 'Test timeout expired' -e 'an endless loop' "$1"; then
        echo hung
    else
        echo failed
    fi
)

# try FILE HANGS LAYER...: plants $bug, and sets `verdict`.
try() {
    file=source/$1 hangs=$2
    shift 2
    bugs -v action=plant -v bug="$bug" >logs/planted.c
    cp "$file" logs/original.c
    cp -f logs/planted.c "$file"
    select_layer "$@"
    make_layer
    outcome=$(run_layer "logs/$bug.log" "$hangs")
    cp -f logs/original.c "$file"

    if [ "$outcome" = passed ]; then
        verdict="SURVIVED $1"
    elif [ "$outcome" = hung ] && ! $hangs; then
        verdict="ONLY TIMED OUT in $1"
    elif [ "$outcome" = failed ] && ! grep -q "$report" "logs/$bug.log"; then
        verdict="FAILED $1, BUT WITH NO REPORT"
    else
        verdict="caught by $1"
    fi
}

# control FILE HANGS LAYER...: the same run passes with no bug. The explorer need go only as far as it did then.
control() {
    hangs=$2
    shift 2
    select_layer "$@"
    reached=$(sed -n 's/^replay: .* --scenario \([^ ]*\) --seed \([0-9]*\) .*/\1 \2/p' "logs/$bug.log" | head -n 1)
    [ -z "$reached" ] || options="--scenario ${reached% *} --schedules $((${reached#* } + 1))"
    run="$build $runner $programs $case $options"
    ! grep -qxF "$run" logs/controls || return 0
    echo "$run" >>logs/controls
    case "$made" in
    *"<$build $programs>"*) ;;
    *) make_layer && made="$made<$build $programs>" ;;
    esac
    [ "$(run_layer logs/control.log "$hangs")" = passed ] ||
        die "what caught $bug fails with no bug planted: $(tail -n 20 logs/control.log)"
}

bugs -v action=check
mkdir -p logs
# By layer and then by file, so that a file is seldom compiled only to take a bug out again.
bugs -v action=list | sort -k 4,4 -k 2,2 >logs/bugs
for bug; do
    grep -q "^$bug " logs/bugs || die "no bug is called $bug"
done

missed=0
: >logs/caught
while read -r bug details; do
    case " ${*:-$bug} " in
    *" $bug "*) ;;
    *) continue ;;
    esac
    start=$(date +%s)
    # shellcheck disable=SC2086 # a file, whether it hangs, a layer and its arguments
    try $details
    printf '%-56s %3d s  %s\n' "$bug" $(($(date +%s) - start)) "$verdict"
    case $verdict in
    caught*) echo "$bug $details" >>logs/caught ;;
    *) missed=$((missed + 1)) ;;
    esac
done <logs/bugs

made=
: >logs/controls
while read -r bug details; do
    # shellcheck disable=SC2086 # as above
    control $details
done <logs/caught

echo "$(grep -c . logs/caught) caught, $missed missed"
[ "$missed" = 0 ]
