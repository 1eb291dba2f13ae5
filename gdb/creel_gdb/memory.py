"""Reads the program's memory, with every size and offset taken from the debug information.

The memory may be damaged, or caught in the middle of a change. So every loop here has a bound, and no length
that was read from the program is used to allocate."""

import gdb

PAGE_BYTES = 4096


class Unreadable(Exception):
    """Its text is shown in place of what could not be read."""


def require(condition, what):
    if not condition:
        raise Unreadable("damaged or being changed: " + what)


def missing(name):
    return Unreadable("no debug information for %s; see creel_gdb(7)" % name)


def find_symbol(name):
    return gdb.lookup_global_symbol(name) or gdb.lookup_static_symbol(name)


def file_of(function):
    """The scope of the source file that defines a function, for names that a program may also use."""
    symbol = find_symbol(function)
    if not symbol:
        raise missing(function)
    return symbol.symtab.static_block()


def constant(name, function):
    symbol = gdb.lookup_symbol(name, file_of(function))[0]
    if not symbol:
        raise missing(name)
    return int(symbol.value())


def type_named(name, *scope):
    try:
        found = gdb.lookup_type(name, *scope).strip_typedefs()
    except gdb.error:
        raise missing(name) from None
    if found.code == gdb.TYPE_CODE_STRUCT and not found.fields():
        raise missing(name)
    return found


def at(address, kind):
    """The object at an address. `kind` is a type or its name."""
    kind = type_named(kind) if isinstance(kind, str) else kind
    return gdb.Value(address).cast(kind.pointer()).dereference()


def offset_of(struct, field):
    """The field may be in an anonymous union."""
    return int(at(0, struct.strip_typedefs())[field].address)


def container_of(address, struct, field):
    return at(address - offset_of(struct, field), struct)


def is_all_ones(value):
    return int(value) == (1 << 8 * value.type.sizeof) - 1


def largest(value):
    """The greatest number of a signed value's type."""
    return (1 << 8 * value.type.sizeof - 1) - 1


def read(address, size):
    inferior = gdb.selected_inferior()
    step = 256 * PAGE_BYTES
    return b"".join(bytes(inferior.read_memory(address + done, min(step, size - done)))
                    for done in range(0, size, step))


def require_mapped(address, size):
    """Refuses an array with an absurd length before anything loops over it."""
    require(address + size < 1 << 8 * type_named("char").pointer().sizeof, "an array is too long")
    if size:
        read(address, 1)
        read(address + size - 1, 1)


def print_limit():
    return gdb.parameter("print elements") or 1 << 32


def read_string(address):
    """Up to one byte more than can be printed. It reads by pages, because the next may not be mapped."""
    data = b""
    while b"\0" not in data and len(data) <= print_limit():
        data += read(address + len(data), PAGE_BYTES - (address + len(data)) % PAGE_BYTES)
    return data.partition(b"\0")[0]


ESCAPES = {ord('"'): '\\"', ord("\\"): "\\\\", ord("\n"): "\\n", ord("\t"): "\\t", ord("\r"): "\\r"}


def quote(data):
    limit = print_limit()
    text = "".join(ESCAPES.get(byte) or (chr(byte) if 32 <= byte < 127 else "\\%03o" % byte)
                   for byte in data[:limit])
    return '"%s"%s' % (text, "..." if len(data) > limit else "")


def quote_at(address, size):
    return quote(read(address, min(size, print_limit() + 1)))


def hex_at(address, size):
    limit = print_limit()
    return "<%s%s>" % (read(address, min(size, limit)).hex(), "..." if size > limit else "")


def links(head):
    """The addresses of a creel_link list's members. Checking each back pointer rules out a cycle."""
    start = previous = int(head.address)
    link = head["next"]
    while int(link) != start:
        require(int(link) and int(link["previous"]) == previous, "a list is broken")
        previous = int(link)
        yield previous
        link = link["next"]


def ring_slots(ring, head, count, backwards=False):
    """Checks a creel_ring at once, and gives a function that goes through its items' addresses."""
    slots, size, capacity = int(ring["slots"]), int(ring["item_size"]), int(ring["capacity"])
    require(0 <= count <= capacity and capacity & (capacity - 1) == 0 and size > 0,
            "%d items in %d slots" % (count, capacity))
    require_mapped(slots, capacity * size)
    indexes = range(count)[::-1] if backwards else range(count)
    return lambda: (slots + (head + index) % capacity * size for index in indexes)


def table_slots(table, slot_size):
    """The address and the mark of each used slot in a creel_table."""
    group = table["groups"].type.target().strip_typedefs()
    lanes, marks_at = group["marks"].type.sizeof, offset_of(group, "marks")
    groups, group_count, left = int(table["groups"]), int(table["group_count"]), int(table["count"])
    require(left <= group_count * lanes, "a table has more entries than slots")
    require_mapped(groups, group_count * group.sizeof)
    slots = groups + (group_count * group.sizeof + 15) // 16 * 16  # as creel_slots_offset
    for index in range(group_count):
        for lane, mark in enumerate(read(groups + index * group.sizeof + marks_at, lanes)):
            if mark:
                left -= 1
                require(left >= 0, "a table has more entries than it counts")
                yield slots + (index * lanes + lane) * slot_size, mark
    require(left == 0, "a table has fewer entries than it counts")
