#!/bin/sh
# lib/ keeps its shape: every file is in a family's folder, includes and calls point only down the list of
# layers, and no files call each other in a circle. Each rule first has to catch a fault made on purpose.
# shellcheck source=tests/package/common.sh
. "${srcdir:?}/tests/package/common.sh"
export LC_ALL=C

# From the top down. Folders that share a layer may not use each other.
layers='amqp mailbox keyed tasks queue,sequence coord item sync,store base'

# misplaced LIB. A build in the source tree leaves its libraries there.
misplaced() {
    for entry in "$1"/*; do
        case "${entry##*.}  $layers " in
        la\ * | *\ *[\ ,]"${entry##*/}"[\ ,]*) ;;
        *) echo "lib/${entry##*/} belongs to no layer" ;;
        esac
    done
}

# includes LIB: prints "FILE HEADER" for each include that is not of a system or public header.
includes() (
    cd "$1"
    find . -name '*.[ch]' -exec awk '
        /^ *# *include *"/ && !/"config\.h"/ { split($0, parts, "\""); print substr(FILENAME, 3), parts[2] }
    ' {} +
)

# calls OBJECT-LIST: prints "FILE FILE" where the first uses a symbol of the second. The list has the lines
# "SOURCE OBJECT".
calls() {
    while read -r source object; do
        nm -g "$object" | sed "s|^|$source |"
    done <"$1" | awk '
        $2 == "U" { used[$1 " " $3] = 1 }
        NF == 4 && $4 ~ /^creel_/ { home[$4] = $1 }
        END { for (use in used) { split(use, parts, " "); if (parts[2] in home) print parts[1], home[parts[2]] } }
    ' | sort -u
}

# Prints each "FILE FILE" on standard input in which the second is neither in the first's folder nor below it.
upward() {
    awk -v layers="$layers" '
        BEGIN {
            for (i = split(layers, layer, " "); i > 0; i--)
                for (j = split(layer[i], folder, ","); j > 0; j--)
                    depth[folder[j]] = i
        }
        { split($1, user, "/"); split($2, used, "/") }
        $2 ~ /\.\./ || (user[1] != used[1] && depth[used[1]] + 0 <= depth[user[1]] + 0) { print $1 " uses " $2 }'
}

circles() {
    { tsort >/dev/null || true; } 2>&1
}

# Prints "SOURCE OBJECT" for each file of lib/ that this build has compiled into a library.
objects() {
    (cd "$srcdir/lib" && find . -name '*.c') | cut -c 3- | while read -r source; do
        folder=$builddir/lib/$(dirname "$source")
        for stub in "$folder"/*libcreel*_la-"$(basename "$source" .c)".lo; do
            [ ! -f "$stub" ] || echo "$source $folder/$(sed -n "s/.*pic_object='\(.*\.o\)'/\1/p" "$stub" | head -n 1)"
        done
    done
}

# require_count COUNT WHAT: standard input has that many lines.
require_count() {
    [ "$(grep -c .)" = "$1" ] || fail "the check for $2 did not find the $1 that were planted"
}

require_none() {
    ! grep . || fail "$1"
}

canary=$work/lib
mkdir -p "$canary/sync" "$canary/store" "$canary/queue"
: >"$canary/loose.c"
misplaced "$canary" | require_count 1 "loose files"
printf '#include "%s"\n' queue/up.h store/across.h base/../queue/up.h base/down.h sync/own.h >"$canary/sync/bad.h"
includes "$canary" | upward | require_count 3 "includes"
for pair in a:b b:c c:a; do
    echo "void creel_${pair#*:}(void); void creel_${pair%:*}(void) { creel_${pair#*:}(); }" |
        $CC -c -x c - -o "$work/$pair.o"
    echo "sync/${pair%:*}.c $work/$pair.o"
done >"$work/objects"
calls "$work/objects" | circles | grep 'sync/' | require_count 3 "files in a circle"

misplaced "$srcdir/lib" | require_none "lib/ has the loose files above"
includes "$srcdir/lib" | upward | require_none "the includes above point up or across"
objects >"$work/objects"
calls "$work/objects" >"$work/calls"
grep -q '^sync/waitq.c sync/parker.c$' "$work/calls" || fail "found no calls between the library's objects"
upward <"$work/calls" | require_none "the calls above point up or across"
circles <"$work/calls" | require_none "the files above call each other in a circle"
