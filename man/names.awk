# Prints "NAME PAGE" for each name in the NAME sections of mdoc pages.
$1 == ".Sh" { section = $2 }
$1 == ".Nm" && section == "NAME" {
    page = FILENAME
    sub(/.*\//, "", page)
    print $2, page
}
