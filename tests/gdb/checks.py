"""Runs inside gdb, on subject.c or its core file, and compares what `print` shows with what is there."""

import re

import gdb

failures = []


def run(command):
    return gdb.execute(command, to_string=True)


def stacks():
    """The names of each thread's functions, by thread number."""
    names = {}
    for thread in gdb.selected_inferior().threads():
        thread.switch()
        frame, names[thread.num] = gdb.newest_frame(), []
        while frame:
            names[thread.num].append(frame.name())
            frame = frame.older()
    run("thread 1")
    return names


def is_parked(names):
    return ({"creel_parker_wait", "creel_futex_wait", "creel_native_mutex_lock"} & set(names) and
            ("creel_mutex_lock_contended" in names) == ("dict_setter" in names))


def run_until_parked():
    run("break ready")
    run("run")
    had_stripes = False
    for _ in range(1000):
        if had_stripes and all("main" in names or is_parked(names) for names in stacks().values()):
            return
        had_stripes = int(gdb.parse_and_eval("counter->last_stripe")) > 0
        run("continue")
    raise gdb.GdbError("the threads did not park: %s" % stacks())


def show(name):
    return run("print *" + name).partition(" = ")[2].strip()


def check(condition, complaint):
    if not condition:
        failures.append(complaint)


def expect(name, wanted):
    """In `wanted`, @function is the thread that runs it, and # is any number."""
    pattern = re.escape(re.sub(r"@(\w+)", lambda match: "thread %d" % threads[match.group(1)], wanted))
    shown = show(name)
    check(re.fullmatch(pattern.replace("\\#", "[0-9a-fx]+"), shown),
          "%s\n  is: %s\n not: %s" % (name, shown[:1000], wanted))


def expect_entries(name, summary, wanted):
    head, _, body = show(name).partition(" = {")
    entries = dict(re.findall(r'\["(.*?)"\] = (\d+)', body))
    check(re.match(summary, head), "%s begins %s" % (name, head))
    check(entries == {key: str(value) for key, value in wanted.items()}, "%s has %s" % (name, body[:1000]))


def check_items():
    run("set print elements unlimited")
    expect("fifo", "creel_queue (FIFO, 3 items, capacity 4, 4 unfinished, closed) = {100, 101, 102}")
    expect("lifo", "creel_queue (LIFO, 3 items, weight 6, 3 unfinished) = {3, 2, 1}")
    expect("ranked", "creel_queue (PRIORITY, 30 items, 30 unfinished) = {%s}"
           % ", ".join("[priority %d] = %d" % (i // 10, i) for i in range(30)))
    expect("delayed", "creel_queue (DELAYED, 4 items, 4 unfinished, 2 tagged) = {%s}"
           % ", ".join("[due #] = %d" % i for i in (1, 3, 4, 2)))
    expect("deque", "creel_deque (2 items, at most 5) = {-2, 1.5}")
    expect("points", "point_queue (FIFO, 1 item, 1 unfinished) = {{x = 1, y = 2}}")
    expect("places", r'point_dict (1 key) = {["a\000b"] = {x = 3, y = 4}}')
    expect("tree", "creel_tree (BY_INT64, 2000 keys) = {%s}"
           % ", ".join("[%d] = %d" % (i - 1000, i) for i in range(2000)))
    expect("sorted_set", r'creel_tree (BY_BYTES, 2 keys) = {"in a slot\n", "too long for a slot"}')
    expect("segments", 'segment_tree (BY_INT64, 1 key) = '
           '{[0, "tie"] = {from = {x = 1, y = 2}, to = {x = 3, y = 4}}}')
    expect("snapshot", 'creel_snapshot (2 items) = {["brief"] = 2, ["old"] = 1}')
    expect("subscription", "creel_subscription (2 pending, capacity 2, 1 missed) = {2, 3}")
    expect("kept", 'creel_future (value "yes")')
    expect("failed", "creel_future (failed with CREEL_FAILED)")
    tickets = int(gdb.parse_and_eval("&tickets[0]"))
    expect("pool", 'creel_pool ("crew", 1 thread, 4 waiting, 1 running, 0 succeeded, 0 failed, 0 cancelled)'
           " = {%s}" % ", ".join("# <first_task> with ctx %#x" % (tickets + i) for i in range(1, 5)))
    expect("mailbox", "creel_mailbox (in a file, descriptor #, capacity 65536 bytes, 1 held by this handle, "
           "2 waiting, 1 taken, 0 done)")
    numbers = {str(i): i for i in range(2000)}
    expect_entries("dict", r"creel_dict \(21 keys\)", {"abcdefghijklmnopqrst"[:i]: i for i in range(21)})
    expect_entries("big_dict", r"creel_dict \(2000 keys\)", numbers)
    expect_entries("big_cache", r"creel_cache \(ADAPTIVE, 2000 keys, capacity 5000", numbers)
    del numbers["0"]
    hot = 200000 * int(gdb.parse_and_eval("rounds"))
    expect_entries("counter", r"creel_counter \(2001 keys, \d+ held back in stripes\)",
                   {**numbers, "hot": hot, "hot, and too long to be flat": 2 * hot})
    run("set print elements 4")
    expect("huge", "creel_queue (FIFO, 1000000 items, 1000000 unfinished) = {0, 1, 2, 3...}")
    run("set print elements 200")


def check_threads(has_tls):
    probably = "" if has_tls else "probably "
    held = "held by " + probably
    expect("idle", "creel_queue (FIFO, 0 items, 0 unfinished, waiting to get: @getter)")
    expect("full", "creel_queue (FIFO, 1 item, capacity 1, 1 unfinished, waiting to put: @putter, "
           "waiting to join: @joiner) = {<0102ff>}")
    expect("list", r'creel_list (2 items, %s@main, waiting: @appender) = {"a\"\n\033[0m\377", NULL}' % held)
    expect("lock", "creel_lock (recursive, %s@holder, depth 2, waiting: @locker)" % held)
    if has_tls:
        expect("orphan", "creel_lock (held by a thread that has ended)")
    expect("cond", "creel_cond (lock # free, waiting: @cond_waiter)")
    expect("event", "creel_event (clear, waiting: @event_waiter)")
    expect("semaphore", "creel_semaphore (1 available, at most 5, waiting: @permit_waiter for 3)")
    expect("limiter", "creel_limiter (1 permit in 10000000000000 ns, burst 2, waiting: @rate_waiter)")
    expect("watch", "creel_watch (value 3, 1 subscription, 0 listeners, waiting: @watcher)")
    expect("promised", "creel_future (pending, waiting: @future_waiter)")
    expect("running", "creel_future (pending, task # <first_task> with ctx #, running in %s@worker)" % probably)
    expect("spent", "point_group (pool #, 0 waiting, cancelled)")
    expect("group", "creel_group (pool #, 1 waiting, running in: %s@worker, waiting for it: @group_waiter)"
           " = {# <first_task> with ctx #}" % probably)
    expect("lazy", "creel_lazy (no value, being loaded by @lazy_loader, waiting for it: @lazy_waiter)")
    expect("cache", 'creel_cache (LRU, 2 keys, capacity 3, hits 1, misses 2, evictions 0, '
           '"slow" being loaded by @key_loader, waiting for it: @key_waiter)'
           ' = {["brief", expires #] = 2, ["old"] = 1}')
    check("in a call: thread %d," % threads["receiver"] in show("empty_mailbox"), show("empty_mailbox"))

    run("up")
    before = run("thread"), run("frame")
    show("lock")
    check(before == (run("thread"), run("frame")), "printing changed the selected thread or frame")


def check_waits(has_tls):
    listing = run("info creel")
    entries = {int(entry.split()[0]): entry for entry in re.split(r"^thread ", listing, flags=re.M)[1:]}
    check(threads["main"] not in entries and len(entries) == len(gdb.selected_inferior().threads()) - 1, listing)
    for thread, call, words in (
            ("getter", "creel_queue_get", "on %#x: creel_queue (FIFO" % int(gdb.parse_and_eval("idle"))),
            ("locker", "creel_lock_acquire", "by %sthread %d," % ("" if has_tls else "probably ", threads["holder"])),
            ("lazy_waiter", "creel_lazy_get", "being loaded by thread %d," % threads["lazy_loader"]),
            ("dict_setter", "creel_dict_set", "for the call of thread %d\n" % threads["updater"]),
            ("receiver", "creel_mailbox_get", "creel_mailbox (in a file")):
        entry = entries.get(threads[thread], "")
        check("waits in %s\n" % call in entry and words in entry, "info creel, for %s: %s" % (thread, entry))


def check_damage():
    """This ruins the process, so it comes last."""
    run("set print elements unlimited")
    for name, change in (
            ("fifo", "fifo->producer.count = 1ul << 60"),
            ("huge", "huge->ring.slots = 8"),
            ("ranked", "ranked->heap.count = ranked->heap.capacity = 1ul << 40"),
            ("event", "event->flag.waiters.waiters.next->next = event->flag.waiters.waiters.next"),
            ("cache", "cache->first.order.main.next->next = cache->first.order.main.next"),
            ("dict", "dict->shards.first.map.tables[0].group_count = 0xffffffff"),
            ("big_dict", "big_dict->shards.last = 1ul << 50"),
            ("tree", "tree->root.slots.rest[0].value.child = &tree->root"),
            ("subscription", "subscription->before->next = subscription->before"),
            ("lazy", "lazy->running = 8")):
        run("set variable " + change)
        check("<damaged" in show(name), "after %s: %s" % (change, show(name)[:1000]))
    if gdb.parse_and_eval("creel_host.fast_mutex"):
        run("set variable idle->producer.mutex.fast = 1")
        check("in the middle of a call" in show("idle"), show("idle"))


def check_all(mode):
    """`mode` is live, core, or core without TLS."""
    global threads
    if mode == "live":
        run_until_parked()
        run("generate-core-file core")
    run("set may-call-functions off")
    names = stacks()
    threads = {name: number for number in names for name in names[number]}
    threads["worker"] = next(number for number in names if "first_task" in names[number] and not
                             {"holder", "lazy_loader", "key_loader", "updater"} & set(names[number]))
    try:
        has_tls = gdb.parse_and_eval("&creel_self") is not None
    except gdb.error:
        has_tls = False
    print("%s: thread-local storage is %s" % (mode, "readable" if has_tls else "not readable"))
    if mode != "core without TLS":
        check_items()
    check_threads(has_tls)
    check_waits(has_tls)
    if mode == "live":
        check_damage()
    print("\n".join(failures) or "all as expected")
