# Reads the bugs.txt of each family of tests. `make check-planted` puts their bugs in a copy of the library, one
# at a time, to show that the tests can fail.
#
#   bug: NAME
#   file: the file to change
#   first: the layer that must catch it. No other counts. One of
#            scenarios, linearizability or explorer-asan, and then a pattern of scenarios;
#            unit, helgrind or tsan, and then a program and one of its cases;
#            sweep, and then one of its cases;
#            soak.
#          What follows the layer is optional, but saves time.
#   hangs: yes, if the bug shows only as a test that never ends. Otherwise a timeout does not count.
#   after: text that comes before the edit; needed only if what it replaces occurs twice
#   - text to replace: part of a line, or several lines
#   + what replaces it, if anything
#
# A bug may have several edits.
#
#   awk -v action=list -f plant.awk bugs.txt                        prints "NAME FILE HANGS LAYER..." for each bug
#   awk -v action=check -v tree=DIR -f plant.awk bugs.txt           fails unless each bug still applies
#   awk -v action=plant -v tree=DIR -v bug=NAME -f plant.awk bugs.txt    prints that bug's file, with the bug

function complain(message) {
    print FILENAME ": " message > "/dev/stderr"
    failed = 1
}

function read_file(path,    line, text) {
    while ((getline line < path) > 0)
        text = text line "\n"
    close(path)
    return text
}

function append_line(text, count) {
    return (count ? text "\n" : "") substr($0, 3)
}

function edit(text, number,    start, rest, at) {
    start = anchor[number] == "" ? 1 : index(text, anchor[number])
    rest = substr(text, start)
    at = start && old_lines[number] ? index(rest, old[number]) : 0
    if (!at)
        complain(owner[number] " no longer applies to " file[owner[number]] ": not found: " old[number])
    else if (anchor[number] == "" && index(substr(rest, at + 1), old[number]))
        complain(owner[number] " needs an \"after:\" line: found twice: " old[number])
    return substr(text, 1, start + at - 2) new[number] substr(rest, at + length(old[number]))
}

function planted(name,    text, number) {
    text = read_file(tree "/" file[name])
    for (number = 1; number <= edits; number++) {
        if (owner[number] == name)
            text = edit(text, number)
    }
    return text
}

function begin_edit() {
    owner[++edits] = names[count]
    has_edit[names[count]] = 1
}

{ sub(/\r$/, "") }
/^(#|[ \t]*$)/ { next }

$1 == "bug:" && seen[$2]++ { complain("two bugs are called " $2) }
$1 == "bug:" { names[++count] = $2 }
$1 == "file:" { file[names[count]] = $2 }
$1 == "first:" { first[names[count]] = substr($0, 8) }
$1 == "hangs:" { hangs[names[count]] = $2 == "yes" }
$1 == "after:" { begin_edit(); anchor[edits] = substr($0, 8) }
$1 == "-" && previous != "-" && previous != "after:" { begin_edit() }
$1 == "-" { old[edits] = append_line(old[edits], old_lines[edits]++) }
$1 == "+" { new[edits] = append_line(new[edits], new_lines[edits]++) }
$1 !~ /^(bug:|file:|first:|hangs:|after:|-|\+)$/ { complain("line " FNR " makes no sense") }
{ previous = $1 }

END {
    if (!count)
        complain("no bugs")
    for (i = 1; i <= count; i++) {
        name = names[i]
        if (!(name in file) || !(name in first) || !(name in has_edit))
            complain(name " needs a file, a layer and an edit")
        else if (action == "list")
            print name, file[name], hangs[name] ? "true" : "false", first[name]
        else if (action == "check")
            planted(name)
        else if (name == bug)
            printf "%s", planted(name)
    }
    exit failed
}
