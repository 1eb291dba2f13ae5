# Writes the programs in an mdoc page or a Markdown file to NAME-N.c, and what each prints to NAME-N.expected.
# In a page, they are the first and second displays under EXAMPLES. In Markdown, a program is a block tagged
# `c`, and its output is the next block if that is tagged `text`; otherwise it must print nothing.
function start_program() {
    stem = name "-" ++programs
    printf "" >(stem ".expected")
    file = stem ".c"
}

function start_output() {
    file = stem ".expected"
}

/^\.Sh / { section = $2 }
/^\.Bd / && section == "EXAMPLES" {
    if (displays++ % 2 == 0)
        start_program()
    else
        start_output()
    next
}
/^\.Ed/ { file = "" }

/^```/ {
    fenced = !fenced
    file = ""
    if (!fenced)
        next
    if ($0 == "```c")
        start_program()
    else if ($0 == "```text" && last_fence == "```c")
        start_output()
    last_fence = $0
    next
}

file != "" {
    if (!fenced)
        gsub(/\\e/, "\\")
    print >file
}
