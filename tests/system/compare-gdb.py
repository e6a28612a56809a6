"""Runs in gdb. Stops a program at the sites of the JSON records in $RECORDS, and compares values.

It prints each difference, and then "counts SHOWN PRINTABLE FLOATS LINES": how many values the
records have, how many gdb can print of the variables that are declared by then, how many of the
missing ones are floats, and at how many lines.
"""
import collections
import json
import os

import gdb

NUMBERS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_PTR)


def agrees(value, shown):
    kind = value.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_STRUCT:
        return all(agrees(value[f], shown[f.name]) for f in kind.fields())
    if kind.code == gdb.TYPE_CODE_ARRAY and isinstance(shown, str):
        return value.string().split("\0")[0] == shown
    if kind.code == gdb.TYPE_CODE_ARRAY:
        return all(agrees(value[i], shown[i]) for i in range(kind.range()[1] + 1))
    if kind.code == gdb.TYPE_CODE_FLT:
        return abs(float(value) - float(shown)) <= 1e-6 * abs(float(value))
    if kind.code == gdb.TYPE_CODE_ENUM:
        return str(value) == str(shown)
    if str(kind) == "const char *" and int(value):
        return value.string() == shown
    return kind.code in NUMBERS and int(value) == (int(shown, 0) if isinstance(shown, str) else shown)


def is_float(value):
    return value.type.strip_typedefs().code == gdb.TYPE_CODE_FLT


def variables(frame, function, line):
    """Returns the variables of a function that are declared at the line, the innermost by name."""
    block, found = gdb.block_for_pc(frame.pc()), {}
    while block and not block.is_static:
        for symbol in block:
            if symbol.is_argument or (symbol.is_variable and symbol.line < line):
                found.setdefault(symbol.name, symbol)
        if block.function and block.function.name == function:
            return found
        if block.function:
            found = {}
        block = block.superblock
    return {}


def parts(name, value, record):
    """Yields a variable, or its members if the record has them one by one."""
    if any(key.startswith(name + ".") for key in record):
        for field in value.type.strip_typedefs().fields():
            yield from parts(name + "." + field.name, value[field], record)
    else:
        yield name, value


class Site(gdb.Breakpoint):
    def __init__(self, site, lines):
        super().__init__("*" + site.split(":")[-1], internal=True)
        self.lines = lines

    def stop(self):
        frame = gdb.newest_frame()
        for line, records in self.lines.items():
            if records:
                self.compare(frame, records.popleft())
            else:
                print("no record for a hit of", line)
        return False

    def compare(self, frame, record):
        function = frame
        while function.type() == gdb.INLINE_FRAME:
            function = function.older()
        is_entry = frame.pc() == int(function.function().value().address)
        seen.add(record["line"])
        for symbol in variables(frame, record["func"], int(record["line"].split(":")[1])).values():
            for name, value in parts(symbol.name, symbol.value(frame), record):
                shown = record.get(name)
                # gdb reads a parameter from the frame before the prologue has put it there.
                if is_entry and value.address is not None:
                    continue
                counts["printable"] += not value.is_optimized_out
                counts["floats"] += shown is None and not value.is_optimized_out and is_float(value)
                if shown is None:
                    continue
                counts["shown"] += 1
                if value.is_optimized_out or not agrees(value, shown):
                    print(record["line"], name, "is", shown, "and for gdb", value)


counts, seen = collections.Counter(), set()
sites = collections.defaultdict(lambda: collections.defaultdict(collections.deque))
with open(os.environ["RECORDS"], encoding="utf-8") as records_file:
    for text in records_file:
        whole = json.loads(text)
        sites[whole["site"]][whole["fields"]["line"]].append(whole["fields"])
for place, its_lines in sites.items():
    Site(place, its_lines)
gdb.execute("run >/dev/null")
for place, its_lines in sites.items():
    if any(its_lines.values()):
        print("more records than hits at", place)
print("counts", counts["shown"], counts["printable"], counts["floats"], len(seen))
