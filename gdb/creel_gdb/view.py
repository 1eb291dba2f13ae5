"""What is shown of one object, and the parts that many kinds of object share."""

import itertools

import gdb

from .memory import (at, find_symbol, hex_at, is_all_ones, links, print_limit, quote, read_string, require,
                     type_named)
from .threads import Threads


def string_at(address):
    text = int(at(address, type_named("char").pointer()))
    return quote(read_string(text)) if text else "NULL"


# How to read an item of each built-in type. creel_type_box has the same functions as creel_type_pointer.
BUILT_IN = {
    "creel_type_int": lambda address: at(address, "int"),
    "creel_type_int64": lambda address: at(address, "int64_t"),
    "creel_type_double": lambda address: at(address, "double"),
    "creel_type_pointer": lambda address: at(address, type_named("void").pointer()),
    "creel_type_string": string_at,
}


def built_in(field, function):
    """The name of the built-in type that has this function in this field, or None."""
    for name in BUILT_IN if int(function) else ():
        symbol = find_symbol(name)
        if symbol and int(symbol.value()[field]) == int(function):
            return name
    return None


def plural(count, noun):
    return "%d %s%s" % (count, noun, "" if count == 1 else "s")


class View:
    def __init__(self, item_type):
        self.item_type = item_type  # a typed wrapper's, or None
        self.facts = []
        self.items = None  # a function that goes through the values, or through pairs if `is_keyed`
        self.is_keyed = False
        self.threads = Threads()

    def say(self, fact, condition=True):
        if condition:
            self.facts.append(fact)

    def say_bound(self, name, bound):
        self.say("%s %d" % (name, int(bound)), not is_all_ones(bound))

    def say_threads(self, role, names):
        names = list(itertools.islice(names, print_limit() + 1))
        if len(names) > print_limit():
            names[-1] = "..."
        self.say("%s: %s" % (role, " and ".join(names)), names)

    def say_waiters(self, role, waitq):
        """In the order of the queue. Each waiter is on its thread's stack."""
        self.say_threads(role, map(self.threads.with_stack, links(waitq["waiters"])))
        self.say("%s being woken" % plural(int(waitq["in_flight"]), "thread"), int(waitq["in_flight"]))

    def say_if_busy(self, *mutexes):
        """A held mutex means that the rest may be half changed. Only glibc's mutex records its holder."""
        host = find_symbol("creel_host")
        is_fast = host and host.value()["fast_mutex"]
        for mutex in mutexes:
            if is_fast:
                holder = "a thread" if int(mutex["fast"]) else None
            elif "__data" in mutex["native"].type.strip_typedefs().keys():
                owner = int(mutex["native"]["__data"]["__owner"])
                holder = self.threads.with_kernel_id(owner) if owner else None
            else:
                holder = None
            if holder:
                self.say("in the middle of a call by " + holder)
                return

    def reader(self, size, name):
        """A function from an item's address to what gdb prints. `name` is a built-in type's, or None."""
        require(size > 0, "items have no size")
        if name == "creel_type_string":
            return string_at
        if self.item_type is not None and self.item_type.sizeof == size:
            return lambda address: at(address, self.item_type)
        return BUILT_IN.get(name, lambda address: hex_at(address, size))

    def reader_for(self, item_type):
        return self.reader(int(item_type["size"]), built_in("print", item_type["print"]))

    def show(self, items, is_keyed=False):
        self.items, self.is_keyed = items, is_keyed


def text_of(item):
    return item.format_string() if isinstance(item, gdb.Value) else item
