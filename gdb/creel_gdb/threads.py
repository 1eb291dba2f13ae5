"""Turns the library's ways of naming a thread into gdb's thread numbers."""

import contextlib
import functools

import gdb

from .memory import PAGE_BYTES, at, find_symbol, read

# Thread-local storage lies this near the thread pointer, unless the program has a great deal of it.
TLS_REACH = 4 * PAGE_BYTES
THREAD_POINTERS = "fs_base", "tpidr", "gs_base"
MOST_FRAMES = 1000


def frames():
    frame = gdb.newest_frame()
    for _ in range(MOST_FRAMES):
        if frame is None:
            return
        yield frame
        frame = frame.older()


def own_variables(frame):
    block = frame.block()
    while not block.function:
        block = block.superblock
    return list(block)


def ask_each(question, numbers=None):
    """Asks with each stopped thread selected in turn, and gives the answers by thread number."""
    answers = {}
    selected = gdb.selected_thread()
    frame = gdb.selected_frame() if selected.is_stopped() else None
    try:
        for thread in gdb.selected_inferior().threads():
            if thread.is_stopped() and (numbers is None or thread.num in numbers):
                thread.switch()
                with contextlib.suppress(gdb.error):
                    answers[thread.num] = question()
    finally:
        selected.switch()
        if frame and frame.is_valid():
            frame.select()
    return {number: answer for number, answer in sorted(answers.items()) if answer is not None}


def stack_pointer(frame):
    return int(frame.read_register("sp").cast(gdb.lookup_type("unsigned long")))


def thread_pointer():
    for register in THREAD_POINTERS:
        with contextlib.suppress(ValueError):
            return int(gdb.newest_frame().read_register(register)) or None
    return None


def own_state():
    symbol = find_symbol("creel_self")
    return int(symbol.value(gdb.newest_frame()).address) if symbol else None


def label(number):
    return "thread %d" % number


class Threads:
    """Keeps what it learns, so it is good only until the program runs again."""

    def __init__(self):
        self.survey = functools.lru_cache(maxsize=None)(ask_each)

    @staticmethod
    def innermost():
        return stack_pointer(gdb.newest_frame())

    def with_stack(self, address):
        """The thread that has this address between its innermost frame and an outer one."""
        below = [(pointer, number) for number, pointer in self.survey(self.innermost).items()
                 if pointer <= address]
        if below:
            number = max(below)[1]
            spans = ask_each(lambda: any(stack_pointer(frame) > address for frame in frames()), [number])
            if spans.get(number):
                return label(number)
        return "an unknown thread"

    def with_state(self, address):
        """The thread whose creel_self is at this address."""
        states = self.survey(own_state)
        for number, state in states.items():
            if state == address:
                return label(number)
        if not states:
            pointers = self.survey(thread_pointer)
            near = [(abs(pointer - address), number) for number, pointer in pointers.items()]
            if near and min(near)[0] < TLS_REACH:
                return label(min(near)[1])
        return "an unknown thread"

    def with_name(self, name):
        """The thread whose creel_self.name is this value."""
        states = self.survey(own_state)
        for number, state in states.items():
            if at(state, "struct creel_thread")["name"] == name:
                return label(number)
        if len(states) == len(gdb.selected_inferior().threads()):
            return "a thread that has ended"
        return self.guess_by_name(read(int(name.address), name.type.sizeof))

    def guess_by_name(self, name):
        """Without libthread_db, gdb cannot find creel_self. But a name is an unusual number, and a thread's
        own copy is nearer to its thread pointer than a copy on any stack."""
        found = []
        for number, pointer in self.survey(thread_pointer).items():
            for page in range(pointer - pointer % PAGE_BYTES - TLS_REACH, pointer + TLS_REACH, PAGE_BYTES):
                with contextlib.suppress(gdb.MemoryError):
                    data = read(page, PAGE_BYTES)
                    found += [(abs(page + place - pointer), number)
                              for place in (data.find(name), data.rfind(name)) if place >= 0]
        return "probably " + label(min(found)[1]) if found else "an unknown thread"

    @staticmethod
    def with_kernel_id(kernel_id):
        for thread in gdb.selected_inferior().threads():
            if thread.ptid[1] == kernel_id:
                return label(thread.num)
        return "an unknown thread"

    @staticmethod
    def calling_with(address, prefixes, variables):
        """The threads that are in a function with one of these prefixes, and such a variable at `address`."""
        def is_calling():
            for frame in frames():
                if not frame.function() or not frame.function().name.startswith(prefixes):
                    continue
                for variable in own_variables(frame):
                    with contextlib.suppress(gdb.error):  # it may have been optimized out
                        if variable.name in variables and int(variable.value(frame)) == address:
                            return True
            return None

        return [label(number) for number in ask_each(is_calling)]
