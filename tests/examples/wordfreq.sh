#!/bin/sh
# wordfreq's rules, its borders, and what it does with bad input.
# shellcheck source=tests/examples/common.sh
. "${srcdir:?}/tests/examples/common.sh"

cd "$work"

# letters COUNT: one word of that length.
letters() {
    head -c "$1" /dev/zero | tr '\0' x
}

printf 'The cat, the HAT;\r\n\r\ncaf\303\251 x1y\0the\tcat' >text
run 0 wordfreq text
expect_lines '3\tthe' '2\tcat' '1\tcaf\0303\0251' '1\that' '1\tx' '1\ty'
expect_error '9 words, 6 distinct'
run 0 wordfreq --top 2 <text
expect_lines '3\tthe' '2\tcat'

# Unicode decides what is a letter, whatever the locale. Quotes, dashes and no-break spaces are not.
printf 'the cat “The\302\240cat”—the café ± CAFÉ\n' >typeset
for locale in C C.UTF-8 tr_TR.ISO-8859-9; do
    EXAMPLE_RUNNER="env LC_ALL=$locale ${EXAMPLE_RUNNER:-}" run 0 wordfreq typeset
    expect_lines '3\tthe' '2\tcafé' '2\tcat'
done

# A mark belongs to the letter before it, and is no word alone. Lower case may be longer or shorter.
printf 'E\314\201te ❤\357\270\217 ȺȺȺ ⱥⱥⱥ \342\204\252m km ΟΔΟΣ οδος' >marks
run 0 wordfreq marks
expect_lines '2\tkm' '2\tοδος' '2\tⱥⱥⱥ' '1\te\0314\0201te'

# Bytes that are not UTF-8 stay as they are: Latin-1, a surrogate, an overlong space, a character cut short.
printf 'CAF\311 a\355\240\200b a\300\240b z\342\200' >stray
run 0 wordfreq stray
expect_lines '1\ta\0300\0240b' '1\ta\0355\0240\0200b' '1\tcaf\0311' '1\tz\0342\0200'

# A file's end ends its last word, and a byte order mark is no part of its first.
printf '\357\273\277cat' >marked
run 0 wordfreq --top 1 marked marked - <text
expect_lines '4\tcat'

run 0 wordfreq /dev/null
expect_file /dev/null

run 0 wordfreq "$srcdir/LICENSE"
count_words <"$srcdir/LICENSE" | head -n 20 >expected
expect_file expected

# Chunks are 65536 bytes. These words end at, cross, and start at the first border.
for padding in 65530 65531 65533 65535 65536; do
    { letters $padding | tr x ' ' && printf 'border next'; } >"padded$padding"
done
run 0 wordfreq padded*
expect_lines '5\tborder' '5\tnext'

# So do these characters. Text with no ASCII in it is not one long word.
for padding in 65528 65529 65530 65531 65532 65533 65534 65535 65536; do
    { letters $padding | tr x ' ' && printf 'É語—𐐀😀é'; } >"split$padding"
done
run 0 wordfreq split*
expect_lines '9\té' '9\té語' '9\t𐐨'
yes '語。' | head -n 100000 | tr -d '\n' >unspaced
run 0 wordfreq unspaced
expect_lines '100000\t語'

# A word may span many chunks, up to the size of a key. A longer one is reported, and the rest still counts.
{ printf 'a ' && letters 200000 && printf ' b ' && letters 200000; } >long
run 0 wordfreq --threads 2 long
count_words <long >expected
expect_file expected
{ printf 'a ' && letters 16777216 && printf ' b'; } >longest
run 0 wordfreq longest
{ printf '1\ta\n1\tb\n1\t' && letters 16777216 && echo; } >expected
expect_file expected
{ printf 'a ' && letters 16777217 && printf ' b'; } >too_long
run 1 wordfreq too_long
expect_lines '1\ta' '1\tb'
expect_error 'too_long: left out a word'
{ printf 'a ' && letters 50400000 && printf '—b'; } | run 1 wordfreq
expect_lines '1\ta' '1\tb'

mkdir folder
gzip <text >text.gz
printf '\377\376c\0a\0t\0' >utf16
run 1 wordfreq --top 1 "$(printf 'miss\033ing')" folder text.gz utf16 text
expect_lines '3\tthe'
expect_error 'miss\x1bing: No such file'
expect_error 'folder: Is a directory'
expect_error 'text.gz: is compressed'
expect_error 'utf16: is UTF-16'
for bad in missing folder text.gz; do
    run 1 wordfreq $bad
done

expect_write_error wordfreq text
expect_write_error wordfreq long

for option in --threads=0 --threads=1025 --top=-1 --top=2x --top= --top=99999999999999999999; do
    run 2 wordfreq $option text
    expect_error "${option%=*} takes a whole number"
done
run 2 wordfreq --unknown
expect_error 'usage: wordfreq'
