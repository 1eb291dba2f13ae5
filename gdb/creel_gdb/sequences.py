"""Queues, lists, deques, snapshots and mailboxes."""

import heapq
import math

import gdb

from .coordination import describe_ownership
from .memory import (Unreadable, at, constant, container_of, is_all_ones, offset_of, quote_at, read_string,
                     require, require_mapped, ring_slots, type_named)
from .view import BUILT_IN, built_in, plural

TAGGED = 1 << 63  # CREEL_HEAP_TAGGED


def sort_key(name, address):
    """Orders items as the `compare` of a built-in type does."""
    if name == "creel_type_string":
        text = int(BUILT_IN["creel_type_pointer"](address))
        return (True, read_string(text)) if text else (False, b"")
    item = BUILT_IN[name](address)
    if name == "creel_type_double":
        return (True, 0) if math.isnan(float(item)) else (False, float(item))
    return int(item)


def heap_nodes(heap, compare):
    """The rank and item address of each node, in order. It reads only the nodes given and their children."""
    node_type = type_named("creel_heap_node")
    alignment = node_type["rank"].type.sizeof
    stride = node_type.sizeof + -(-int(heap["item_size"]) // alignment) * alignment
    nodes, count = int(heap["nodes"]), int(heap["count"])
    require(count <= int(heap["capacity"]), "a heap has more items than room")
    require_mapped(nodes, count * stride)
    children = constant("CHILDREN", "creel_heap_push")
    tags, slot_type = heap["tags"], type_named("creel_heap_slot")
    slots = int(tags) + offset_of(type_named("creel_heap_tags"), "slots")

    def entry(index):
        node = at(nodes + index * stride, node_type)
        item = nodes + index * stride + offset_of(node_type, "item")
        arrival = int(node["arrival"])
        if arrival >= TAGGED:
            require(int(tags) and arrival - TAGGED < int(tags["made"]), "a tagged item has no slot")
            arrival = int(at(slots + (arrival - TAGGED) * slot_type.sizeof, slot_type)["arrival"])
        return int(node["rank"]), sort_key(compare, item) if compare else 0, arrival, index, item

    frontier = [entry(0)] if count else []
    while frontier:
        rank, _, _, index, item = heapq.heappop(frontier)
        yield rank, item
        for child in range(children * index + 1, min(children * (index + 1) + 1, count)):
            heapq.heappush(frontier, entry(child))


def describe_queue(view, queue):
    orders = {field.enumval: field.name for field in queue["order"].type.strip_typedefs().fields()}
    order = orders.get(int(queue["order"]))
    require(order, "the order is unknown")
    producer, consumer, ring, heap = queue["producer"], queue["consumer"], queue["ring"], queue["heap"]
    has_heap = order in ("CREEL_PRIORITY", "CREEL_DELAYED")
    if order == "CREEL_FIFO":  # its ring's own head and count are out of date between calls
        head = int(consumer["count"]) + int(queue["skew"])
        count = int(producer["count"]) - int(consumer["count"])
    else:
        head, count = int(ring["head"]), int((heap if has_heap else ring)["count"])

    view.say(order[len("CREEL_"):])
    view.say(plural(count, "item"))
    view.say_bound("capacity", queue["capacity"])
    view.say("weight %d" % int(queue["weight"]), int(queue["weigh"]))
    view.say("drops the oldest", queue["drop_oldest"])
    view.say("%d unfinished" % (int(producer["count"]) - int(queue["done"]) - int(queue["discarded"])))
    view.say("closed", queue["closed"])
    view.say_if_busy(producer["mutex"], consumer["mutex"])
    view.say_waiters("waiting to get", producer["contest"]["waiters"])
    view.say_waiters("waiting to put", consumer["contest"]["waiters"])
    view.say_waiters("waiting to join", queue["joiners"])

    item = view.reader_for(queue["type"])
    if has_heap:
        compare = built_in("compare", heap["compare"])
        view.say("ties after the first item not in order", int(heap["compare"]) and not compare)
        if int(heap["tags"]):
            view.say("%d tagged" % int(heap["tags"]["count"]))
        key = "priority %d" if order == "CREEL_PRIORITY" else "due %d"
        view.show(lambda: ((key % rank, item(address)) for rank, address in heap_nodes(heap, compare)), True)
    else:
        slots = ring_slots(ring, head, count, order == "CREEL_LIFO")
        view.show(lambda: map(item, slots()))


def describe_sequence(view, sequence):
    ring = sequence["ring"]
    view.say(plural(int(ring["count"]), "item"))
    bound = sequence["max_size"]
    view.say("at most %d" % int(bound), int(bound) and not is_all_ones(bound))
    describe_ownership(view, sequence["lock"])
    item = view.reader_for(sequence["type"])
    slots = ring_slots(ring, int(ring["head"]), int(ring["count"]))
    view.show(lambda: map(item, slots()))


def is_whole_snapshot(snapshot):
    """False for a copy of the public struct, which has no item type behind it and so is left to gdb."""
    try:
        block = container_of(int(snapshot.address), type_named("creel_snapshot_block"), "public")
        return int(block["values"].address) == int(snapshot["values"])
    except (Unreadable, gdb.error):
        return False


def describe_snapshot(view, snapshot):
    block = container_of(int(snapshot.address), type_named("creel_snapshot_block"), "public")
    count, keys, values = int(snapshot["count"]), snapshot["keys"], int(snapshot["values"])
    size = int(block["type"]["size"])
    view.say(plural(count, "item"))
    item = view.reader_for(block["type"])
    require(count * size <= int(block["bytes"]), "there are more items than room")

    def items():
        for index in range(count):
            value = item(values + index * size)
            if int(keys):
                yield quote_at(int(keys[index]["data"]), int(keys[index]["size"])), value
            else:
                yield value

    view.show(items, bool(int(keys)))


def describe_mailbox(view, mailbox):
    put = gdb.block_for_pc(int(mailbox["operations"]["put"]))
    while put and put.superblock and not put.superblock.is_static:
        put = put.superblock
    is_file = put and put.function and put.function.name == "creel_file_put"
    view.say("in a file" if is_file else "not in a file")
    view.say("inherited across fork", mailbox["is_inherited"])
    view.say_threads("in a call", view.threads.calling_with(
        int(mailbox.address), ("creel_mailbox_", "creel_file_"), ("mailbox", "file")))
    if not is_file or mailbox["is_inherited"]:
        return
    file = container_of(int(mailbox.address), type_named("creel_file"), "base")
    view.say("descriptor %d" % int(file["mapped_fd"]))
    view.say("capacity " + plural(int(file["layout"]["header"]["capacity"]), "byte"))
    view.say("%d held by this handle" % int(file["held"]))
    control = file["layout"]["control"]
    ledger = control["ledgers"][int(control["version"]) % 2]
    done = int(ledger["done"])
    taken = int(ledger["delivered"]) - done - int(ledger["returned"])
    put = int(control["last_id"]) - int(control["skipped_ids"])
    view.say("%d waiting, %d taken, %d done" % (put - done - taken, taken, done))
    view.say("sealed", int(control["sealed"]))


KINDS = {
    "creel_queue": ("struct creel_queue", describe_queue),
    "creel_list": ("creel_sequence", describe_sequence),
    "creel_deque": ("creel_sequence", describe_sequence),
    "creel_snapshot": ("creel_snapshot", describe_snapshot),
    "creel_mailbox": ("struct creel_mailbox", describe_mailbox),
}
