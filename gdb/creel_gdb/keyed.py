"""Dicts, counters, caches and lazy values."""

import collections

from .memory import (at, constant, container_of, largest, links, offset_of, print_limit, quote, quote_at,
                     read, require, require_mapped, table_slots, type_named)
from .view import plural, text_of

# A counter with more entries than this is not read through just to leave out those that are at 0.
MOST_ENTRIES_COUNTED = 5000


def length_of(array):
    return array.type.strip_typedefs().range()[1] + 1


def unpack(words, size):
    """Undoes creel_pack, given its two words as little-endian bytes."""
    require(size <= len(words), "a short key is too long")
    word, half = len(words) // 2, len(words) // 4
    key = bytearray(len(words))
    if size >= word:
        key[size - word:size] = words[word:]
    key[:word] = words[:word]
    if size >= half:
        key[size - half:size] = words[-half:]
    return bytes(key[:size])


def shards_of(shards):
    count = int(shards["last"]) + 1
    require(count <= length_of(type_named("creel_contents")["maps"]), "there are too many shards")
    return [shards["array"][index] for index in range(count)] if count > 1 else [shards["first"]]


def tables_of(shard):
    tables = shard["map"]["tables"]
    return [tables[index] for index in range(length_of(tables))]


def count_entries(shards):
    return sum(int(table["count"]) for shard in shards_of(shards) for table in tables_of(shard))


def map_entries(shards):
    """For each entry: its key as far as can be printed, what identifies it, and its value's address.

    A flat entry is identified by its key, and a node by its key's address."""
    layout = shards["layout"]
    words_size, pointer = type_named("creel_words").sizeof, type_named("void").pointer()
    header_size = constant("CREEL_NODE_HEADER_BYTES", "creel_node_new")
    size_bits = constant("CREEL_NODE_SIZE_BITS", "creel_node_new")
    for shard in shards_of(shards):
        flat, nodes = tables_of(shard)
        for slot, mark in table_slots(flat, int(layout["flat_size"])):
            words = read(slot, words_size)
            key = unpack(words, words_size if mark & 1 else words[words_size // 2])
            yield key, key, slot + words_size
        for slot, _ in table_slots(nodes, pointer.sizeof):
            node = int(at(slot, pointer))
            key = node + int(layout["key_offset"])
            size = int.from_bytes(read(key - header_size, header_size), "little") % (1 << size_bits)
            yield read(key, min(size, print_limit() + 1)), key, node


def describe_dict(view, table):
    shards = table["shards"]
    view.say(plural(count_entries(shards), "key"))
    view.say_if_busy(*(shard["mutex"] for shard in shards_of(shards)))
    item = view.reader_for(table["type"])
    view.show(lambda: ((quote(key), item(value)) for key, _, value in map_entries(shards)), True)


def held_back(stripes, flat_below):
    """The adds that have yet to reach the main table, by what identifies the entry in map_entries."""
    pending = collections.Counter()
    slot_type = type_named("creel_stripe_slot")
    for stripe in (stripe for stripe in stripes if int(stripe["slots"])):
        size = int(stripe["slot_count"]) * slot_type.sizeof
        require_mapped(int(stripe["slots"]), size)
        used = read(int(stripe["slots"]), size)[offset_of(slot_type, "size_plus_one")::slot_type.sizeof]
        for index, size_plus_one in enumerate(used):
            if not size_plus_one:
                continue
            slot = stripe["slots"][index]
            if size_plus_one > flat_below:
                identity = int(slot["long_key"])
            else:
                words = slot["words"]["low"], slot["words"]["high"]
                identity = unpack(b"".join(int(word).to_bytes(word.type.sizeof, "little") for word in words),
                                  size_plus_one - 1)
            pending[identity] += int(slot["pending"])
    return pending


def describe_counter(view, counter):
    shards = counter["shards"]
    stripe_count = int(counter["last_stripe"]) + 1
    require(stripe_count <= length_of(counter["stripes"]), "there are too many stripes")
    stripes = [counter["stripes"][index].dereference() for index in range(stripe_count)]
    pending = held_back(stripes, int(shards["layout"]["flat_below"]))
    count_type = type_named("int64_t")

    def counts():
        for key, identity, value in map_entries(shards):
            held = pending[identity]
            count = int(at(value, count_type)) + held
            if count:
                yield quote(key), "%d (%d held back)" % (count, held) if held else str(count)

    entries = count_entries(shards)
    if pending and entries > MOST_ENTRIES_COUNTED:
        view.say("up to " + plural(entries, "key"))
    else:
        view.say(plural(sum(1 for _ in counts()) if pending else entries, "key"))
    view.say("%d held back in stripes" % sum(pending.values()), any(pending.values()))
    view.say_if_busy(*(part["mutex"] for part in stripes + shards_of(shards)))
    view.show(counts, True)


def describe_flight(view, what, flight):
    view.say("%s by %s" % (what, view.threads.with_state(int(flight["loader"])))
             if int(flight["loader"]) else what + " on a pool")
    view.say_threads("waiting for it", map(view.threads.with_stack, links(flight["waiters"])))


def cache_key(entry):
    return quote_at(int(entry.address) + entry.type.sizeof, int(entry["key_size"]))


def cache_entries(cache, shards, item):
    """Shard by shard, each of its queues from the oldest entry."""
    shape, entry_type = cache["shape"], type_named("creel_cache_entry")
    for head in (shard["order"][queue] for shard in shards for queue in ("small", "main")):
        for link in links(head):
            entry = container_of(link, entry_type, "link")
            address, has_timer = int(entry.address), int(entry["has_timer"])
            timers = [at(address - int(shape["timer"]), "creel_cache_timer")] if has_timer else []
            if int(shape["idle"]):
                timers.append(at(address - int(shape["idle"]), "creel_cache_idle"))
            ends = [int(end) for end in (timer["expires"] for timer in timers) if int(end) != largest(end)]
            key = cache_key(entry) + (", expires %d" % min(ends) if ends else "")
            yield key, item(address - int(shape["value"][has_timer]))


def describe_cache(view, cache):
    count = int(cache["last_shard"]) + 1
    shards = [cache["shards"][index] for index in range(count)]
    retired = [cache["first"]] if count > 1 else []  # which keeps the counts that it had at the split
    view.say(str(cache["options"]["policy"]).replace("CREEL_", ""))
    view.say(plural(sum(int(shard["order"]["count"]) for shard in shards), "key"))
    view.say_bound("capacity", cache["capacity"])
    if int(cache["options"]["weigh"]):
        view.say("weight %d" % sum(int(shard["order"]["weight"]) for shard in shards))
    for statistic in "hits", "misses", "evictions":
        view.say("%s %d" % (statistic, sum(int(shard[statistic]) for shard in shards + retired)))
    view.say_if_busy(*(shard["mutex"] for shard in shards))
    pointer = type_named("creel_cache_entry").pointer()
    for slot, _ in (place for shard in shards for place in table_slots(shard["loading"], pointer.sizeof)):
        record = at(slot, pointer).dereference()
        load = container_of(int(record.address), type_named("creel_cache_load"), "record")
        describe_flight(view, cache_key(record) + " being loaded", load["flight"])
    item = view.reader_for(cache["type"])
    view.show(lambda: cache_entries(cache, shards, item), True)


def describe_lazy(view, lazy):
    if int(lazy["value"]):
        view.say("value " + text_of(view.reader_for(lazy["type"])(int(lazy["value"]))))
        view.say("mark %d" % int(lazy["mark"]))
    else:
        view.say("no value")
    view.say_if_busy(lazy["mutex"])
    if int(lazy["running"]):
        describe_flight(view, "being loaded", lazy["running"])
    else:  # an invalidated load may still have waiters
        view.say_waiters("waiting", lazy["flights"]["sleepers"])


KINDS = {
    "creel_dict": ("struct creel_dict", describe_dict),
    "creel_counter": ("struct creel_counter", describe_counter),
    "creel_cache": ("struct creel_cache", describe_cache),
    "creel_lazy": ("struct creel_lazy", describe_lazy),
}
