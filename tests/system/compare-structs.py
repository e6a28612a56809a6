"""Compares whole structs with their members, and types/ with pahole. See structs.bats."""
import json
import os
import re
import socket
import subprocess
import sys

mount = sys.argv[1]
structs = [line.split() for line in open(sys.argv[2])]
PLACE = re.compile(r'(.*);\s*/\*\s*(\d+)(?::\s*(\d+))?\s+(\d+)\s*\*/')


def require(condition, *words):
    if not condition:
        print(*words)
        sys.exit(1)


def places(text):
    """Lists the name, offset in bits, width in bits and size of each named member."""
    found = []
    for line in text.splitlines():
        match = PLACE.match(re.sub(r' *__attribute__\(\(.*\)\)', '', line))
        if not match or not line[0].isspace():
            continue
        declarator, byte, bit, size = match.groups()
        name = re.search(r'\(\* ?(?:const +)?\**(\w+)|(\w+)(?:\[\d*\])*(?::(\d+))?$', declarator)
        if name:
            found.append((name[1] or name[2], int(byte) * 8 + int(bit or 0), name[3], int(size)))
    return found


def leaves(value, path=''):
    if isinstance(value, dict) and list(value) != ['hex']:
        for name, member in value.items():
            yield from leaves(member, f'{path}.{name}')
    elif isinstance(value, list):
        for index, element in enumerate(value):
            yield from leaves(element, f'{path}[{index}]')
    else:
        yield path, value


def record(lines):
    """Fires the probes, and returns the fields of the first record of each."""
    with open(f'{mount}/ctl', 'w') as ctl:
        ctl.write('-:*\nclear\n')
    for line in lines:
        try:
            with open(f'{mount}/ctl', 'w') as ctl:
                ctl.write(f'{line} if $pid == {os.getpid()} do limit 1\n')
        except OSError:
            require(False, open(f'{mount}/error').read())
    open(sys.argv[2]).read()
    socket.socket().connect_ex(('127.0.0.1', 1))
    return {r['probe']: r['fields'] for r in map(json.loads, open(f'{mount}/snapshot.json'))}


names = ','.join(name for name, _, _ in structs)
peer = subprocess.check_output(['pahole', '-F', 'btf', '-C', names, '/sys/kernel/btf/vmlinux'], text=True)
peer = dict(re.findall(r'^struct (\w+) \{(.*?)^\}', peer, re.M | re.S))
wholes = record(f'p:{name} {target} all=*{pointer}' for name, target, pointer in structs)
offsets = values = 0
probes = []
for name, target, pointer in structs:
    ours = open(f'{mount}/types/{name}').read()
    theirs = places(peer[name])
    require(places(ours) == theirs, name, 'differs:', set(places(ours)) ^ set(theirs))
    offsets += len(theirs)
    sample = dict(leaves(wholes[name]['all']))
    paths = list(sample)
    shown = set(re.findall(r'\w+', ' '.join(paths)))
    lacking = [m for m, bit, _, size in theirs if m not in shown and size and bit < 3000 * 8]
    require(not lacking, name, 'lacks', lacking)
    while paths:
        some, line = [], f'p:n{len(probes)} {target} all=*{pointer}'
        while paths and len(some) < 120 and len(line) < 3800:
            some.append(paths.pop())
            line += f' m{len(some)}={pointer}->{some[-1][1:]}'
            # A pointer to text would else be followed.
            line += ':x64' if str(sample[some[-1]]).startswith('0x') else ''
        probes.append((name, some, f'{line} again=*{pointer}'))

records = record(line for _, _, line in probes)
for number, (name, paths, _) in enumerate(probes):
    fields = records[f'n{number}']
    before, after = dict(leaves(fields['all'])), dict(leaves(fields['again']))
    for index, path in enumerate(paths, 1):
        # An interrupt or another CPU may change a member during the hit.
        if before[path] == after[path]:
            require(fields[f'm{index}'] == before[path], name, path, before[path], fields[f'm{index}'])
            values += 1
print(f'{len(structs)} structs, {values} values, {offsets} offsets')
