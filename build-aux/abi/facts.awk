# Turns abidw's description of a library into one line for each fact that a compiled program relies on:
#
#   soname    NAME
#   symbol    NAME         VERSION KIND [SIZE]
#   function  NAME         TYPE
#   variable  NAME         TYPE
#   struct    NAME         BITS
#   member    STRUCT.NAME  OFFSET TYPE
#   enum      NAME         BITS
#   constant  ENUM.NAME    VALUE
#   sized     STRUCT       (a function whose name ends in _sized is told this struct's size)
#
# Types are spelt out down to structs, enums and the basic types, so renaming a typedef changes nothing.

function attribute(name) {
    return match($0, " " name "='[^']*'") ? substr($0, RSTART + length(name) + 3, RLENGTH - length(name) - 4) : ""
}

# A type is `before`, then the type that it is made from, if any, then `after`.
function define(before, after,    id) {
    id = attribute("id")
    prefix[id] = before
    base[id] = attribute("type-id")
    suffix[id] = after
    return id
}

function spell(id,    text, i) {
    if (!(id in result))
        return prefix[id] (base[id] == "" ? "" : spell(base[id])) suffix[id]
    for (i = 1; i <= arity[id]; i++)
        text = text (i > 1 ? "," : "") spell(parameter[id, i])
    return spell(result[id]) "(" text ")"
}

$1 == "<abi-corpus" { print "soname", attribute("soname") }
$1 == "<elf-symbol" { print "symbol", attribute("name"), "@" attribute("version"), attribute("type"), attribute("size") }

$1 == "<type-decl" { bits[define(attribute("name"), "")] = attribute("size-in-bits") }
$1 == "<typedef-decl" { define("", "") }
$1 == "<pointer-type-def" { define("", "*") }
$1 == "<qualified-type-def" { define("", attribute("const") == "yes" ? " const" : "") }
$1 == "<array-type-def" { define("", "[" attribute("size-in-bits") " bits]") }

$1 == "<enum-decl" { define(owner = attribute("name"), "") }
$1 == "<underlying-type" { underlying[owner] = attribute("type-id") }
$1 == "<enumerator" { print "constant", owner "." attribute("name"), attribute("value") }

# The C library's structs, such as FILE, are not ours to keep.
$1 == "<class-decl" || $1 == "<union-decl" {
    define(owner = attribute("name"), "")
    if (owner ~ /^creel_/ && attribute("is-declaration-only") != "yes")
        print "struct", owner, attribute("size-in-bits")
}
$1 == "<data-member" { offset = attribute("layout-offset-in-bits") + 0; in_member = 1 }
$1 == "</data-member>" { in_member = 0 }
$1 == "<var-decl" && !in_member { typed["variable " attribute("name")] = attribute("type-id") }
$1 == "<var-decl" && in_member && owner ~ /^creel_/ {
    typed["member " owner "." attribute("name") " " offset] = attribute("type-id")
}

$1 == "<function-type" { arity[callee = attribute("id")] = 0 }
$1 == "<function-decl" {
    arity[callee = attribute("name")] = 0
    typed["function " callee] = callee
}
$1 == "<parameter" { parameter[callee, ++arity[callee]] = attribute("type-id") }
$1 == "<return" { result[callee] = attribute("type-id") }

END {
    for (fact in typed)
        print fact, spell(typed[fact])
    for (name in underlying)
        print "enum", name, bits[underlying[name]]
    for (name in arity) {
        for (i = 2; name ~ /_sized$/ && i <= arity[name]; i++) {
            pointee = spell(parameter[name, i - 1])
            if (spell(parameter[name, i]) == "unsigned long int" && sub(/( const)?\*$/, "", pointee))
                print "sized", pointee
        }
    }
}
