#!/bin/sh
# Short runs of the programs that kill the mailbox's users and damage its file.
set -eu
: "${builddir:?}"
"$builddir/tests/mailbox/kills"
"$builddir/tests/mailbox/damage"
"$builddir/tests/mailbox/steps" || [ $? = 77 ]
