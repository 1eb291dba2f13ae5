#!/bin/sh
# The crawler finds each file once, retries, keeps to its rate, and stops cleanly on Ctrl-C.
# shellcheck source=tests/examples/common.sh
. "${srcdir:?}/tests/examples/common.sh"

cd "$work"

# start ARGUMENT...: a crawl in the background, up to its first retry. Its messages arrive on descriptor 3.
start() {
    rm -f messages
    mkfifo messages
    example crawler "$@" >out 2>messages &
    crawler=$!
    exec 3<messages
    read -r message <&3 || fail "the crawler ended without a word"
    [ "$message" = 'late: cannot be opened; will try again' ] || fail "unexpected message: $message"
}

# finish STATUS
finish() {
    cat <&3 >err
    status=0
    wait "$crawler" || status=$?
    [ "$status" = "$1" ] || fail "status $status, not $1: $(cat err)"
}

# 111 directories, with links that lead back up in circles.
for a in 0 1 2 3 4 5 6 7 8 9; do
    mkdir -p tree/$a/0 tree/$a/1 tree/$a/2 tree/$a/3 tree/$a/4 tree/$a/5 tree/$a/6 tree/$a/7 tree/$a/8 tree/$a/9
    for directory in "tree/$a"/*; do
        printf %s "$directory" >"$directory/file"
        printf '8\t%s/file\n' "$directory"
    done
    ln -s ../.. tree/$a/0/top
done >expected
for threads in 1 8; do
    run 0 crawler --threads $threads tree tree/
    sort -o out out
    expect_file expected
    expect_error 'finished: directories 111, files 100, errors 0'
done

# Twelve visits at 5 a second, the first of them free, cannot end within 2 seconds.
started=$(date +%s)
mkdir -p flat/1 flat/2 flat/3 flat/4 flat/5 flat/6 flat/7 flat/8 flat/9 flat/10 flat/11
run 0 crawler --threads 1 --rate 5 flat
[ $(($(date +%s) - started)) -ge 2 ] || fail "the rate limit was passed"

mkdir odd
: >"odd/$(printf 'new\nline')"
ln -s nowhere odd/dangling
run 1 crawler --retries 2 odd missing
expect_lines '0\todd/new\\x0aline'
expect_error 'odd/dangling: No such file'
expect_error 'missing: No such file'
expect_error 'finished: directories 1, files 1, errors 2'
[ "$(grep -c 'missing: cannot be opened' err)" = 2 ] || fail "not two retries: $(cat err)"

run 1 crawler err
if grep -q 'try again' "$work/err"; then fail "a file was tried again as a directory"; fi

# Twenty retries take half a day, and the tree at this rate two minutes: only the signal ends these.
for signal in INT TERM; do
    start --retries 20 --rate 1 late tree
    kill -s $signal "$crawler"
    finish 130
    expect_error 'interrupted: directories'
done

# A directory that appears in time is found by a retry.
start --retries 20 late
mv tree/3/4 late
finish 0
expect_lines '8\tlate/file'

expect_write_error crawler late
run 2 crawler
expect_error 'usage: crawler'
