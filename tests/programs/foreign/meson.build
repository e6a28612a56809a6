# These need further compilers, so only scripts/test asks for them.
foreign = []
foreach name, flags : {'gopher': [], 'burrow': [], 'burrow-stripped': ['-ldflags=-s -w'],
                       'burrow-pie': ['-ldflags=-s -w', '-buildmode=pie']}
  foreign += custom_target(name, input: name.split('-')[0] + '.go', output: name,
    env: {'GOCACHE': meson.current_build_dir() / 'go-cache', 'CGO_ENABLED': '0',
          'GOARCH': {'x86_64': 'amd64', 'aarch64': 'arm64'}[processor]},
    command: ['env', 'go', 'build', flags, '-o', '@OUTPUT@', '@INPUT@'])
endforeach
bare = [cc.cmd_array(), '-fomit-frame-pointer', '-fno-asynchronous-unwind-tables', '-fno-unwind-tables']
plain = {'bare': bare, 'debug': bare + ['-g', '-gz', '-DNEVER_RETURNS']}
if processor == 'x86_64'
  plain += {'musl': ['env', 'musl-gcc'], 'musl-static': ['env', 'musl-gcc', '-static']}
endif
foreach name, compiler : plain
  foreign += custom_target('plain-' + name, input: 'plain.c', output: 'plain-' + name,
    command: [compiler, '-O2', '-fno-ipa-sra', '-fno-ipa-cp', '-o', '@OUTPUT@', '@INPUT@'])
endforeach
foreign += custom_target('sharer', input: 'sharer.c', output: 'sharer',
  command: [cc.cmd_array(), '-D_GNU_SOURCE', '-o', '@OUTPUT@', '@INPUT@'])
foreach name : ['thrower', 'shop', 'holder']
  foreign += custom_target(name, input: name + '.cc', output: name,
    command: ['env', meson.is_cross_build() ? multiarch + '-g++' : 'g++', '-o', '@OUTPUT@', '@INPUT@'])
endforeach
foreign += custom_target('holder-static', input: 'holder.cc', output: 'holder-static',
  command: ['env', meson.is_cross_build() ? multiarch + '-g++' : 'g++', '-static',
            '-o', '@OUTPUT@', '@INPUT@'])
foreign += custom_target('cloned', input: 'cloned.cc', output: 'cloned',
  command: ['env', meson.is_cross_build() ? multiarch + '-g++' : 'g++', '-O2',
            '-o', '@OUTPUT@', '@INPUT@'])
# The semaphores get a segment of their own, in the page of the file where the data ends.
foreign += custom_target('shadowed', input: 'marked.c', output: 'shadowed',
  command: [cc.cmd_array(), '-Wl,--section-start=.probes=0x100800', '-o', '@OUTPUT@', '@INPUT@'])
foreach name : ['alpha', 'omega']
  foreign += custom_target('twin-' + name, input: 'frameless.c', output: 'twin-' + name,
    command: [cc.cmd_array(), '-O1', '-Dbottom=' + name, '-o', '@OUTPUT@', '@INPUT@'])
endforeach
foreach name, flags : {'frameless': [], 'frameless-static': ['-static']}
  foreign += custom_target(name, input: 'frameless.c', output: name,
    command: [cc.cmd_array(), '-O2', '-fomit-frame-pointer', '-fno-ipa-sra', '-fno-ipa-cp', flags,
              '-o', '@OUTPUT@', '@INPUT@'])
endforeach
foreach room : ['200', '400']
  foreign += custom_target('plugin' + room, input: 'plugin.c', output: 'plugin' + room + '.so',
    command: [cc.cmd_array(), '-O2', '-fomit-frame-pointer', '-shared', '-fPIC', '-DROOM=' + room,
              '-o', '@OUTPUT@', '@INPUT@'])
endforeach
foreach level : ['0', '2']
  foreign += custom_target('marked' + level, input: 'marked.c', output: 'marked' + level,
    command: [cc.cmd_array(), '-O' + level, '-o', '@OUTPUT@', '@INPUT@'])
endforeach
ledgers = {'gcc0': [cc.cmd_array(), '-O0'], 'gcc2': [cc.cmd_array(), '-O2']}
if not meson.is_cross_build()
  ledgers += {'clang0': [clang, '-O0'], 'clang2': [clang, '-O2'],
              'gcc2-4': [cc.cmd_array(), '-O2', '-gdwarf-4', '-gz'], 'clang2-4': [clang, '-O2', '-gdwarf-4']}
endif
foreach name, compiler : ledgers
  foreign += custom_target('ledger-' + name, input: 'ledger.c', output: 'ledger-' + name,
    command: [compiler, '-g', '-Wl,-z,now', '-o', '@OUTPUT@', '@INPUT@'])
endforeach
foreign += custom_target('cart', input: 'cart.cc', output: 'cart',
  command: ['env', meson.is_cross_build() ? multiarch + '-g++' : 'g++', '-g', '-O2',
            '-o', '@OUTPUT@', '@INPUT@'])
foreach name : ['hazards', 'handmade']
  foreign += custom_target(name, input: name + '.c', output: name,
    command: [cc.cmd_array(), '-O2', '-D_GNU_SOURCE', '-Wl,-z,now', '-o', '@OUTPUT@', '@INPUT@', '-lm'])
endforeach
calls_command = [cc.cmd_array(), '-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64',
                 '-o', '@OUTPUT@', '@INPUT@']
foreign += custom_target('calls', input: 'calls.c', output: 'calls', command: calls_command)
foreign += custom_target('detours', input: 'detours.c', output: 'detours', command: calls_command)
if processor == 'x86_64'
  # The headers are the same for both sizes.
  foreach name : ['calls', 'detours']
    foreign += custom_target(name + '32', input: name + '.c', output: name + '32',
      command: calls_command + ['-m32', '-static', '-idirafter', '/usr/include' / multiarch])
  endforeach
  foreign += custom_target('narrow', input: 'narrow.c', output: 'narrow',
    command: [cc.cmd_array(), '-m32', '-nostdlib', '-static', '-fno-pie', '-estart',
              '-o', '@OUTPUT@', '@INPUT@'])
endif
alias_target('foreign-programs', foreign)
