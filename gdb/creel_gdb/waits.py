"""`info creel`: every thread that waits in the library, on what, and for whom."""

import collections
import contextlib
import itertools

import gdb

from .threads import ask_each, frames, label, own_variables

# The functions in which a thread waits for another thread's call to end, and those in which it waits for anything else.
MUTEX_WAITS = {"creel_mutex_lock_contended", "creel_fast_mutex_sleep", "creel_native_mutex_lock"}
WAITS = MUTEX_WAITS | {"creel_parker_wait", "creel_futex_wait", "creel_nap"}

# An object's address and public type, with the outermost of the library's functions that was called on it.
Call = collections.namedtuple("Call", "address kind name")


def is_creels(frame):
    """Whether the frame's function was compiled in a file that exports one of the library's."""
    function = frame.function()
    return function is not None and any(symbol.is_function and symbol.name.startswith("creel_")
                                        for symbol in function.symtab.global_block())


def objects_in(frame, kinds):
    for variable in own_variables(frame):
        pointer = variable.type.strip_typedefs() if variable.is_variable or variable.is_argument else None
        if pointer is not None and pointer.code == gdb.TYPE_CODE_PTR:
            kind = pointer.target().strip_typedefs().tag
            with contextlib.suppress(gdb.error):  # it may have been optimized out
                if kind in kinds and int(variable.value(frame)):
                    yield int(variable.value(frame)), kind


def calls_of_thread(kinds):
    """The names in the innermost run of the library's frames, and a Call for each run. A callback parts two runs."""
    runs = [list(run) for is_ours, run in itertools.groupby(frames(), is_creels) if is_ours]
    calls = []
    for run in runs:
        address, kind = next((found for frame in run for found in objects_in(frame, kinds)), (None, None))
        names = [frame.name() for frame in run]
        calls.append(Call(address, kind, ([name for name in names if name.startswith("creel_")] or names)[-1]))
    return ({frame.name() for frame in runs[0]}, calls) if runs else None


class InfoCreel(gdb.Command):
    """List every thread that waits in creel: its call, the object, and the threads that hold that.
Usage: info creel"""

    def __init__(self, kinds, summarize):
        super().__init__("info creel", gdb.COMMAND_STATUS)
        self.kinds, self.summarize = kinds, summarize

    def invoke(self, argument, from_tty):
        if not gdb.selected_thread():
            raise gdb.GdbError("The program has no threads now.")
        threads = ask_each(lambda: calls_of_thread(self.kinds))
        waiting = {number: calls[0] for number, (names, calls) in threads.items() if names & WAITS}
        summaries = {}
        for number, call in waiting.items():
            print("%s waits in %s" % (label(number), call.name))
            if call.address is None:
                continue
            if call.address not in summaries:
                summaries[call.address] = self.summarize(call.address, call.kind)
            print("  on %#x: %s" % (call.address, summaries[call.address]))
            # A mutex does not record its holder, who is one of those that are inside a call on its object.
            inside = [label(other) for other, (_, calls) in threads.items()
                      if any(theirs.address == call.address for theirs in calls[other in waiting:])]
            if inside and threads[number][0] & MUTEX_WAITS:
                print("  for the call of " + " or ".join(inside))
        if not waiting:
            print("No thread waits in creel.")
