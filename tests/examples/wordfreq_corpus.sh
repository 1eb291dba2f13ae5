#!/bin/sh
# wordfreq against tr, sort and uniq, on Debian's dict-gcide (or $CREEL_CORPUS) or else the project's own text.
# shellcheck source=tests/examples/common.sh
. "${srcdir:?}/tests/examples/common.sh"

corpus=${CREEL_CORPUS-/usr/share/dictd/gcide.dict.dz}
if [ -r "$corpus" ]; then
    gzip -dcf <"$corpus" >"$work/text"
else
    echo "no corpus: using the project's own text"
    cat "$srcdir/LICENSE" "$srcdir"/include/creel/*.h "$srcdir"/lib/*/*.c | tr -d '\200-\377' >"$work/text"
fi

count_words <"$work/text" >"$work/expected"
for threads in 1 2 8; do
    run 0 wordfreq --threads $threads --top 0 "$work/text"
    expect_file "$work/expected"
done

# Memory does not grow with the input. Emulators and sanitizers keep memory of their own, which does.
case ${EXAMPLE_RUNNER:+emulated}${CFLAGS:-} in
emulated* | *-fsanitize*) exit 0 ;;
esac
[ -r /proc/self/status ] || exit 0
mkfifo "$work/pipe"
example wordfreq --threads 2 <"$work/pipe" >"$work/out" 2>"$work/err" &
exec 3>"$work/pipe"
yes 'the same few words' | head -c 64000000 >&3
peak=$(awk '$1 == "VmHWM:" { print $2 }' /proc/$!/status)
exec 3>&-
wait $!
[ "$peak" -lt 16000 ] || fail "64 MB of text took $peak kB of memory"
