"""Decides which values are creel's, and stands between gdb and the views so that no error escapes."""

import gdb
import gdb.printing

from . import coordination, keyed, sequences, tree
from .memory import Unreadable, at, find_symbol
from .view import View
from .waits import InfoCreel

# For each public type: the struct behind it, and the function that describes one.
KINDS = {**sequences.KINDS, **keyed.KINDS, **tree.KINDS, **coordination.KINDS}


def explain(error):
    if isinstance(error, Unreadable):
        return "<%s>" % error
    if isinstance(error, gdb.MemoryError):
        return "<damaged, or not in the core file: %s>" % error
    return "<cannot be read: %s>" % error


class Summary:
    """Prints an object that has no items."""

    def __init__(self, text):
        self.text = text

    def to_string(self):
        return self.text


class Container(Summary):
    """gdb takes only as many children as `print elements` allows, so they are read on demand."""

    def __init__(self, text, view):
        super().__init__(text)
        self.view = view

    def display_hint(self):
        return None if self.view.is_keyed else "array"

    def children(self):
        try:
            for index, child in enumerate(self.view.items()):
                key, value = child if self.view.is_keyed else (index, child)
                yield "[%s]" % key, value
        except Exception as error:  # damaged memory can cause an error of any kind
            yield "error", explain(error)


def functions_named(name):
    """The blocks of a function's inlined copies, or of the function itself."""
    try:
        places = gdb.decode_line(name)[1] or ()
    except gdb.error:
        return
    for place in places:
        block = gdb.block_for_pc(place.pc)
        while block and not block.is_static:
            if block.function and block.function.name == name:
                yield block
            block = block.superblock


def wrapped_kind(name):
    """What a creel_typed(3) wrapper wraps. Only its functions' variables tell that."""
    for suffix in "_created_", "_create_with_type", "_create", "_submit":
        for block in functions_named(name + suffix):
            for variable in block:
                if variable.name == "made_":
                    return variable.type.target().strip_typedefs().tag
    untyped = find_symbol(name + "_untyped")
    return untyped.type.target().target().strip_typedefs().tag if untyped else None


def recognize(value):
    """Gives the public type's name, and the type of the items if a wrapper tells it."""
    struct = value.type.strip_typedefs()
    if struct.code != gdb.TYPE_CODE_STRUCT or not struct.tag or value.address is None:
        return None, None
    if struct.tag in KINDS or struct.fields():
        return struct.tag, None
    try:
        if wrapped_kind(struct.tag) == "creel_group":  # it has no items
            return "creel_group", None
        item_type = gdb.lookup_type(struct.tag + "_item")
        return wrapped_kind(struct.tag), item_type
    except RuntimeError:  # gdb.error is one: this is somebody else's opaque type
        return None, None


def view_of(address, kind, item_type=None):
    struct, describe = KINDS[kind]
    view = View(item_type)
    try:
        describe(view, at(address, struct))
    except Exception as error:  # as in Container.children
        view.say(explain(error))
        view.items = None
    return view


def summarize(address, kind):
    return "%s (%s)" % (kind, ", ".join(view_of(address, kind).facts))


class Printers(gdb.printing.PrettyPrinter):
    def __call__(self, value):
        kind, item_type = recognize(value)
        if kind not in KINDS or (kind == "creel_snapshot" and not sequences.is_whole_snapshot(value)):
            return None
        view = view_of(int(value.address), kind, item_type)
        text = "%s (%s)" % (value.type.strip_typedefs().tag, ", ".join(view.facts))
        return Container(text, view) if view.items else Summary(text)


def register():
    gdb.printing.register_pretty_printer(gdb.current_objfile(), Printers("creel"), replace=True)
    InfoCreel(KINDS, summarize)
