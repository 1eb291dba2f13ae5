# Prints what an mdoc page says its header declares, one to a line: the prototypes and macros in its SYNOPSIS,
# and the displays that begin with "typedef".

$1 == ".Sh" { section = $2 }

section == "SYNOPSIS" {
    macro = $1
    rest = substr($0, length(macro) + 2)
    if (macro == ".Ft") {
        type = rest
    } else if (macro == ".Fn" || macro == ".Fo") {
        call = type " " $2
        list = ""
        rest = substr(rest, length($2) + 2)
    }
    if (macro == ".Fn" || macro == ".Fa") {
        while (match(rest, /"[^"]*"|[^ "]+/)) {
            list = list (list == "" ? "" : ", ") substr(rest, RSTART, RLENGTH)
            rest = substr(rest, RSTART + RLENGTH)
        }
    }
    if (macro == ".Fn" || macro == ".Fc") {
        gsub(/"/, "", list)
        print call "(" list ")"
    }
}

section == "DESCRIPTION" && /^(typedef|\.Ed)/ {
    if (definition != "")
        print definition
    definition = ""
    defining = $1 == "typedef"
}
defining { definition = definition $0 }
