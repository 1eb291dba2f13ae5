"""Trees."""

import gdb

from .memory import at, constant, print_limit, quote, read, require, type_named
from .view import plural


def is_big_endian():
    return "big endian" in gdb.execute("show endian", to_string=True)


def leaves_under(node, level):
    """Checking that each child is one level down rules out a cycle."""
    slots = node["slots"]
    count = int(slots["count"])
    require(int(slots["level"]) == level and count <= slots["sizes"].type.sizeof, "a node is broken")
    if level == 0:
        yield slots
    for index in range(count if level else 0):
        yield from leaves_under(at(int(slots["rest"][index]["value"]["child"]), node.type), level - 1)


def describe_tree(view, tree):
    order = str(tree["options"]["order"]).replace("CREEL_", "")
    view.say(order)
    view.say(plural(int(tree["size"]), "key"))
    view.say_if_busy(tree["mutex"])
    value_size, word = int(tree["type"]["size"]), type_named("uint64_t").sizeof
    item = view.reader_for(tree["type"]) if value_size else None
    in_block = constant("CREEL_BTREE_IN_BLOCK", "creel_btree_share")
    alignment = type_named("creel_snapshot_block").alignof
    is_integer, is_signed = "INT64" in order, order == "BY_INT64"
    native = "big" if is_big_endian() else "little"

    def key_and_value(slots, index):
        """The key as far as can be printed, and the value's address."""
        rest, size = slots["rest"][index], int(slots["sizes"][index])
        value = int(rest["value"].address)
        if size != in_block:
            head = int(slots["heads"][index]) ^ is_signed << 63
            tail = int(rest["tail"]["bits"]).to_bytes(word, "big")
            return (head.to_bytes(word, native if is_integer else "big") + tail)[:size], value
        block = rest["tail"]["key"].dereference()
        size = int(block["size"])
        if value_size > word:
            value = int(block.address) + (block.type.sizeof + size + alignment) // alignment * alignment
        return read(int(block["bytes"].address), min(size, word + print_limit() + 1)), value

    def name_of(key):
        if not is_integer:
            return quote(key)
        number = str(int.from_bytes(key[:word], native, signed=is_signed))
        return number + ", " + quote(key[word:]) if key[word:] else number

    def entries():
        left = int(tree["size"])
        for slots in leaves_under(tree["root"], int(tree["root"]["slots"]["level"])):
            for index in range(int(slots["count"])):
                left -= 1
                require(left >= 0, "a tree has more entries than it counts")
                key, value = key_and_value(slots, index)
                yield (name_of(key), item(value)) if item else name_of(key)
        require(left == 0, "a tree has fewer entries than it counts")

    view.show(entries, item is not None)


KINDS = {"creel_tree": ("struct creel_tree", describe_tree)}
