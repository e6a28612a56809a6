"""Calls a function in each way that Python has, and prints the stacks that it sees there itself.

usage: python3 - VERB [ARGUMENT] <service.py 5<GATE
It prints "ready" once all its libraries are loaded, and starts when a line comes through the gate.
The tracer's tests watch its calls of getpriority(), and its threads while they are called "busy".
"""
import asyncio
import ctypes
import os
import sys
import threading
import time
import traceback

PR_SET_NAME = 15
LINES = "py:{}@{}:{}"
interpreters = __import__("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
libc = ctypes.CDLL(None)
seen = set()


def spelt(frame, form):
    frames = [form.format(f.f_code.co_qualname, os.path.basename(f.f_code.co_filename), line)
              for f, line in traceback.walk_stack(frame)]
    return ";".join(reversed(frames))


def say(text):
    os.write(1, text.encode() + b"\n")


def mark():
    say(spelt(sys._getframe(), LINES)); os.getpriority(0, 0)


class Cart:
    def __init__(self, work):
        self.total = sum(self.prices(work))

    def prices(self, work):
        yield from self.taxed(work)

    def taxed(self, work):
        yield work() or 1


def by_generators(work):
    Cart(work)


def by_throw(work):
    def inner():
        try:
            yield
        except KeyError:
            work()
        yield

    def outer():
        yield from inner()

    waiting = outer()
    next(waiting)
    waiting.throw(KeyError())


def by_asyncio(work):
    async def handle():
        await asyncio.sleep(0)
        work()

    async def serve():
        await asyncio.gather(handle())

    loop.run_until_complete(serve())


def by_callback(work):
    def compare(a, b):
        return work() or 0

    function = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    libc.qsort((ctypes.c_int * 2)(), 2, 4, function)


def in_thread(way, work):
    thread = threading.Thread(target=way, args=(work,))
    thread.start()
    thread.join()


def in_worker(way, work):
    if os.fork() == 0:
        way(work)
        os._exit(0)
    os.wait()


def each_way(run):
    for way in by_generators, by_throw, by_asyncio, by_callback:
        run(way)
    in_thread(run, by_generators)
    in_worker(run, by_generators)


def ways():
    each_way(lambda way: way(mark))


def step(n):
    return n * n % 7


def burn():
    for n in range(rounds):
        step(n)


def note(frame, event, argument):
    seen.add(spelt(frame, "py:{}"))


def busy(seconds):
    """Takes each way once under a profiler, to learn all its stacks, and then for a time."""
    def run(way):
        global rounds
        rounds = 1
        sys.setprofile(note)
        way(burn)
        sys.setprofile(None)
        for stack in seen:
            say(stack)
        seen.clear()
        rounds = 300
        until = time.thread_time() + float(seconds)
        libc.prctl(PR_SET_NAME, b"busy")
        while time.thread_time() < until:
            way(burn)
        libc.prctl(PR_SET_NAME, b"idle")

    each_way(run)


def crowd(count):
    """The oldest thread, which is last in the interpreter's list, marks first."""
    def wait(turn):
        turn.wait()
        mark()

    turns = [threading.Event() for _ in range(int(count))]
    threads = [threading.Thread(target=wait, args=(turn,)) for turn in turns]
    for thread in threads:
        thread.start()
    mark()
    for turn, thread in zip(turns, threads):
        turn.set()
        thread.join()


def nested():
    """The thread calls into a second interpreter, which has a thread state of its own for it."""
    inner = """import os, sys
os.write(1, outer + f";py:<module>@{sys._getframe().f_code.co_filename}:3\\n".encode())
os.getpriority(0, 0)"""
    mark()
    other = interpreters.create()
    mark()
    interpreters.run_string(other, f"outer = b'{spelt(sys._getframe(), LINES)}'; " + inner)
    mark()


def fleeting(count):
    """Makes and frees code. Only the texts and the table of lines differ, and not their sizes."""
    addresses = set()
    for n in range(int(count)):
        names = {"mark": mark}
        source = f"def f{n // 2:05}():" + "\n" * (1 + n % 5) + " mark()\n"
        exec(compile(source, f"/made/m{n // 3:05}.py", "exec"), names)
        names[f"f{n // 2:05}"]()
        addresses.add(id(names[f"f{n // 2:05}"].__code__))
        names.clear()
    assert len(addresses) < int(count) / 4


def named(name, file):
    def function():
        os.getpriority(0, 0)

    function.__code__ = function.__code__.replace(co_qualname=name, co_filename=file)
    function()


def odd():
    named("größe", "/año/ü.py")
    named("价格", "/" + "d" * 500 + "/😀.py")
    named("a b;c\x1b\0", "/\udcff.py")
    named("x" * 300 + "y", "z" * 300)
    named("n" * 32, "")
    names = {"mark": mark}
    exec("def far(x):\n" + " x = [x,\n  1]\n" * 400 + "\n" * 5000 + " mark()\n", names)
    names["far"](0)


def descend(depth):
    return descend(int(depth) - 1) if int(depth) > 1 else os.getpriority(0, 0)


class Store:
    def load(self):
        open("/dev/null").close()

    def wait(self):
        time.sleep(0.2)

    def remember(self):
        libc.malloc(70001)


def faults():
    store = Store()
    store.load()
    store.wait()
    store.remember()


loop = asyncio.new_event_loop()
say("ready")
os.read(5, 1)
globals()[sys.argv[1]](*sys.argv[2:])
os._exit(0)
