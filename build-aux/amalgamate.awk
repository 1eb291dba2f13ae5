# Joins the library's files into one, putting each of its own headers in place of its first #include.
#
#   awk -v srcdir=DIR -v kind=header -f amalgamate.awk include/creel.h    prints creel.h
#   awk -v srcdir=DIR -v kind=source -f amalgamate.awk lib/FILE.c...      prints creel.c

function expand(path,    line, name, status) {
    if (path in expanded)
        return
    expanded[path] = 1
    print "\n/**** " path " ****/\n"
    while ((status = (getline line < (srcdir "/" path))) > 0) {
        split(line, name, /[<>"]/)
        if (line !~ /^#include /)
            print line
        else if (name[2] == "config.h")
            continue
        else if (line ~ /^#include "/)
            expand("lib/" name[2])
        else if (name[2] ~ /^creel[.\/]/) {
            if (kind == "header")
                expand("include/" name[2])
        } else if (kind == "header")
            print line
        else # The system's functions must not be declared hidden, as the library's own are.
            print "#pragma GCC visibility push(default)\n" line "\n#pragma GCC visibility pop"
    }
    if (status < 0) {
        print "amalgamate: cannot read " path > "/dev/stderr"
        exit 1
    }
    close(srcdir "/" path)
}

BEGIN {
    print "/* creel in two files, made by `make amalgamation`. Compile creel.c with the rest of your program."
    print " *"
    while ((getline line < (srcdir "/LICENSE")) > 0)
        print " *" (line == "" ? "" : " " line)
    print " */"
    if (kind == "source") {
        print "#ifndef _GNU_SOURCE\n#define _GNU_SOURCE\n#endif"
        print "#ifndef _FILE_OFFSET_BITS\n#define _FILE_OFFSET_BITS 64\n#endif"
        print "\n#include \"creel.h\"\n\n#pragma GCC visibility push(hidden)"
        # Clang would not report an unused inline function in a header.
        print "#pragma GCC diagnostic ignored \"-Wunused-function\""
    }
    for (i = 1; i < ARGC; i++) {
        if (kind == "header" || ARGV[i] ~ /\.c$/)
            expand(ARGV[i])
    }
    if (kind == "source")
        print "\n#pragma GCC visibility pop"
}
