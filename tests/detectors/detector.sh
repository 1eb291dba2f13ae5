# shellcheck shell=sh
# Sourced by scripts whose first argument names a detector: how to run it, and how it reports a race.
# shellcheck source=tests/package/common.sh
. "${srcdir:?}/tests/package/common.sh"

detector=$1
shift
# A cancellation skips the frames whose guard zones ASan would clear on return. These options keep such zones
# off the real stack, where ASan would later trip over them itself.
export ASAN_OPTIONS=use_sigaltstack=0:detect_stack_use_after_return=1
export UBSAN_OPTIONS=print_stacktrace=1

case $detector in
helgrind) race_report='Possible data race' ;;
drd) race_report='Conflicting \(load\|store\)' ;;
tsan) race_report='ThreadSanitizer: data race' ;;
*) race_report= ;;
esac

under_detector() {
    case $detector in
    tsan | asan) "$@" ;;
    memcheck) under_valgrind --leak-check=full "$@" ;;
    *) under_valgrind --tool="$detector" "$@" ;;
    esac
}

under_valgrind() {
    valgrind --quiet --error-exitcode=99 --fair-sched=yes --max-threads=1200 "$@"
}

require_clean() {
    under_detector "$@" || fail "$* under $detector"
    echo "$detector: clean: $1"
}

# require_caught WHAT REPORT COMMAND...: the command fails, and for that reason.
require_caught() {
    what=$1
    report=$2
    shift 2
    if under_detector "$@" >"$work/report" 2>&1 || ! grep -q "$report" "$work/report"; then
        fail "$detector missed $what: $(cat "$work/report")"
    fi
    echo "$detector: caught $what"
}

detects_races() {
    [ -n "$race_report" ]
}
