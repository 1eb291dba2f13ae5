#!/bin/sh
# The libuv loop gets one result for each job, with far fewer out at once than there are.
# shellcheck source=tests/examples/common.sh
. "${srcdir:?}/tests/examples/common.sh"

steps=$(awk 'BEGIN {
    for (i = 1; i <= 10000; i++)
        for (n = i; n != 1; n = n % 2 ? 3 * n + 1 : n / 2)
            steps++
    print steps
}')
for threads in 1 8; do
    run 0 eventloop --threads $threads --jobs 10000
    expect_lines "10000 results, $steps steps; 6171 takes the most, 261"
done

run 0 eventloop --jobs 1
expect_lines '1 results, 0 steps; 1 takes the most, 0'

expect_write_error eventloop --jobs 1
run 2 eventloop --jobs 0
expect_error '--jobs takes a whole number'
