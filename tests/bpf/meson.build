# BPF programs for the system tests. One object serves every kernel and transport.
bpf_sources = {}
foreach name : ['buffers', 'huge', 'kinds', 'local', 'maps', 'marked', 'mixed', 'nested',
                'output', 'rejected', 'run', 'sizeless', 'small', 'sorting', 'unwritten',
                'unwritten-kprobe']
  bpf_sources += {name: files(name + '.bpf.c')}
endforeach
foreach name : ['ancestry', 'signals', 'waits']
  bpf_sources += {name: files('../../examples/bpf' / name + '.bpf.c')}
endforeach

foreach name, source : bpf_sources
  custom_target(name + '.o',
    input: source,
    output: name + '.o',
    depfile: name + '.d',
    build_by_default: true,
    command: bpf_compile + ['-Wextra', '-Wno-unused-parameter',
      '-D__TARGET_ARCH_' + {'x86_64': 'x86', 'aarch64': 'arm64'}[processor],
      '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
endforeach
