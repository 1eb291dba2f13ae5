"""Locks, conds, events, semaphores, limiters, watches, futures, pools and groups."""

import heapq

from .memory import at, container_of, file_of, links, offset_of, quote, read, require, ring_slots, type_named
from .view import built_in, plural, text_of


def describe_ownership(view, lock):
    if int(lock["owner"]):
        view.say("held by " + view.threads.with_name(lock["owner"]))
        view.say("depth %d" % int(lock["depth"]), int(lock["depth"]) > 1)
    view.say_if_busy(lock["mutex"])
    view.say_waiters("waiting", lock["contest"]["waiters"])


def describe_lock(view, lock):
    view.say("recursive", lock["is_recursive"])
    view.say("free", not int(lock["owner"]))
    describe_ownership(view, lock)


def describe_cond(view, cond):
    owner = cond["lock"]["owner"]
    view.say("lock %#x %s" % (int(cond["lock"]),
                              "held by " + view.threads.with_name(owner) if int(owner) else "free"))
    view.say_waiters("waiting", cond["waiters"])


def describe_event(view, event):
    flag = event["flag"]
    view.say("set" if flag["is_set"] else "clear")
    view.say_if_busy(flag["mutex"])
    view.say_waiters("waiting", flag["waiters"])


def describe_semaphore(view, semaphore):
    view.say("%d available" % int(semaphore["available"]))
    view.say_bound("at most", semaphore["max"])
    view.say("%d owed" % int(semaphore["owed"]), int(semaphore["owed"]))
    view.say("closed", semaphore["closed"])
    view.say_if_busy(semaphore["mutex"])
    request_type = type_named("struct permit_request", file_of("creel_semaphore_acquire"))

    def request(link):
        waiter = container_of(link, type_named("creel_waiter"), "link")
        permits = container_of(int(waiter.address), request_type, "waiter")["permits"]
        return "%s for %d" % (view.threads.with_stack(link), int(permits))

    view.say_threads("waiting", map(request, links(semaphore["waiters"]["waiters"])))


def describe_limiter(view, limiter):
    rate = limiter["shape"]["rate"]
    view.say("%s in %d ns" % (plural(int(rate["permits"]), "permit"), int(rate["period"])))
    view.say("burst %d" % int(limiter["shape"]["burst"]))
    view.say("closed", limiter["closed"])
    view.say_if_busy(limiter["mutex"])
    view.say_waiters("waiting", limiter["waiters"])


def revision_value(revision):
    return int(revision) + offset_of(revision.type.target(), "value")


def describe_watch(view, watch):
    current = watch["current"]
    view.say("value " + text_of(view.reader_for(watch["type"])(revision_value(current)))
             if int(current) else "destroyed")
    view.say(plural(sum(1 for _ in links(watch["subscriptions"])), "subscription"))
    view.say(plural(sum(1 for _ in links(watch["listeners"]["all"])), "listener"))
    view.say("closed", watch["closed"])
    view.say_if_busy(watch["mutex"])
    if int(watch["listeners"]["caller"]):
        view.say("a listener running in " + view.threads.with_state(int(watch["listeners"]["caller"])))
    view.say_waiters("waiting", watch["waiters"])
    view.say_waiters("waiting to set", watch["delivery"]["setters"])
    view.say_waiters("waiting to unlisten", watch["listeners"]["removers"])


def describe_subscription(view, subscription):
    pending, watch = int(subscription["pending"]), subscription["watch"]
    view.say("%d pending" % pending)
    view.say_bound("capacity", subscription["capacity"])
    view.say("%d missed" % int(subscription["missed"]))
    view.say("closed", subscription["closed"])
    view.say_if_busy(watch["mutex"])
    view.say_waiters("waiting", subscription["readers"]["waiters"])
    item = view.reader_for(watch["type"])

    def values():
        revision = subscription["before"]
        for _ in range(pending):
            serial, revision = int(revision["serial"]), revision["next"]
            require(int(revision) and int(revision["serial"]) > serial, "the changes are out of order")
            yield item(revision_value(revision))

    view.show(values)


def describe_task(work):
    return "%s with ctx %#x" % (work["run"].format_string(), int(work["ctx"]))


def describe_future(view, future):
    state = str(future["state"].cast(type_named("enum creel_future_state")))
    storage = int(future.address) + offset_of(future.type, "storage")
    size = int(future["size"])
    if state == "CREEL_FUTURE_PENDING":
        view.say("pending")
        if future["is_task"]:
            job = at(storage, "creel_job")
            view.say("task " + describe_task(job["work"]))
            if int(job["link"]["next"]):
                view.say("queued")
            elif int(job["frame"]):
                view.say("running in " + view.threads.with_name(job["frame"]["thread"]))
    elif state == "CREEL_FUTURE_VALUE" and size:
        # A future keeps no `print`, so the only built-in type that it can be seen to hold is the string.
        name = built_in("drop", future["drop"])
        view.say("value " + text_of(view.reader(size, name)(storage)))
        for integer in map(type_named, ("int", "int64_t")):
            if not name and view.item_type is None and integer.sizeof == size:
                view.say("as an integer %d" % int(at(storage, integer)))
    elif state == "CREEL_FUTURE_FAILURE":
        outcome = at(storage, "creel_outcome")
        view.say("failed with %s" % outcome["status"])
        view.say("errno %d" % int(outcome["error"]), str(outcome["status"]) == "CREEL_SYSTEM")
    else:
        require(state in ("CREEL_FUTURE_VALUE", "CREEL_FUTURE_TAKEN"), "the state is unknown")
        view.say("succeeded" if state == "CREEL_FUTURE_VALUE" else "value taken")
    view.say_if_busy(future["mutex"])
    view.say_waiters("waiting", future["waiters"])


def describe_pool(view, pool):
    name = read(int(pool["setup"]["name"].address), pool["setup"]["name"].type.sizeof).partition(b"\0")[0]
    view.say(quote(name), name)
    view.say(plural(int(pool["threads"]), "thread"))
    view.say_bound("capacity", pool["capacity"])
    for count in "waiting", "running", "succeeded", "failed", "cancelled":
        view.say("%d %s" % (int(pool[count]), count))
    view.say("closed", pool["is_closed"])
    view.say_if_busy(pool["mutex"])
    view.say_waiters("idle", pool["idle"]["waiters"])
    view.say_waiters("waiting to submit", pool["submitters"]["waiters"])
    view.say_waiters("waiting to join", pool["joiners"])
    ring = pool["ring"]
    slots = ring_slots(ring, int(ring["head"]), int(ring["count"]))

    def tasks():
        # A task with a future goes before the ring's task of the same turn.
        jobs = (container_of(link, type_named("creel_job"), "link") for link in links(pool["jobs"]))
        listed = ((int(job["turn"]), job["work"]) for job in jobs)
        in_ring = enumerate((at(slot, "creel_work") for slot in slots()), int(pool["ring_started"]))
        return (describe_task(work) for _, work in heapq.merge(listed, in_ring, key=lambda task: task[0]))

    view.show(tasks)


def describe_group(view, group):
    waiting = [container_of(link, type_named("creel_member"), "link") for link in links(group["waiting"])]
    frames = (container_of(link, type_named("creel_frame"), "group_link") for link in links(group["frames"]))
    status = str(group["outcome"]["status"])
    view.say("pool %#x" % int(group["pool"]))
    view.say("%d waiting" % len(waiting))
    view.say_threads("running in", (view.threads.with_name(frame["thread"]) for frame in frames))
    view.say("cancelled" if status == "CREEL_CANCELLED" else "failed with " + status, status != "CREEL_OK")
    view.say_if_busy(group["pool"]["mutex"])
    view.say_waiters("waiting for it", group["waiters"])
    view.say_waiters("waiting to help", group["helpers"])
    view.show(lambda: (describe_task(member["job"]["work"]) for member in waiting))


KINDS = {
    "creel_lock": ("struct creel_lock", describe_lock),
    "creel_cond": ("struct creel_cond", describe_cond),
    "creel_event": ("struct creel_event", describe_event),
    "creel_semaphore": ("struct creel_semaphore", describe_semaphore),
    "creel_limiter": ("struct creel_limiter", describe_limiter),
    "creel_watch": ("struct creel_watch", describe_watch),
    "creel_subscription": ("struct creel_subscription", describe_subscription),
    "creel_future": ("struct creel_future", describe_future),
    "creel_pool": ("struct creel_pool", describe_pool),
    "creel_group": ("struct creel_group", describe_group),
}
