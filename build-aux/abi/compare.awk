# usage: awk -f compare.awk RELEASED-FACTS CURRENT-FACTS
# Prints each way in which the current library breaks the released one, and fails if there is any. Both files
# come from facts.awk. Every released fact must still hold, and only these may be added:
#   - new names, in a version node that the release did not have;
#   - new types;
#   - constants above an enum's highest;
#   - members past the end of a struct that carries its size. Its old padding does not count as past the end,
#     because old programs leave garbage there.

function broken(message) {
    print "abi: " message
    status = 1
}

{
    key = $1 " " $2
    value = substr($0, length(key) + 2)
    owner = $2
    sub(/\..*/, "", owner)
}

FILENAME == ARGV[1] {
    released[key] = value
    if ($1 == "symbol")
        released_nodes[$3] = 1
    if ($1 == "constant" && (!(owner in highest) || $3 + 0 > highest[owner]))
        highest[owner] = $3 + 0
    next
}

{ current[key] = 1 }

key in released {
    has_grown = $1 == "struct" && ("sized " $2) in released && $3 + 0 > released[key] + 0
    if (value != released[key] && !has_grown)
        broken(key " was " released[key] ", and is now " value)
    next
}

$1 == "symbol" && ($3 == "@" || $3 in released_nodes) { broken($2 " is new, so it needs a new version node") }
$1 == "constant" && owner in highest && $3 + 0 <= highest[owner] { broken($2 " is new, but is not at the end") }
$1 == "member" && ("struct " owner) in released {
    if (!(("sized " owner) in released))
        broken($2 " is new, but its struct does not carry its size")
    else if ($3 + 0 < released["struct " owner] + 0)
        broken($2 " is new, but lies within the released struct")
}

END {
    for (key in released) {
        if (!(key in current))
            broken(key " is gone")
    }
    exit status
}
