core_sources += files(
  'maps.c', 'object.c', 'outputs.c', 'places.c', 'prologue.c', 'source.c')

# Debian keeps <asm/types.h> where clang does not look for another target.
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
bpf_system_includes = ['-idirafter/usr/include' / multiarch]
sysroot = meson.get_external_property('sys_root', '/')
bpf_clang = [clang, '-O2', '-g', '-target', 'bpf', '-Wall', werror, '--sysroot=' + sysroot,
  '-idirafter' + sysroot / 'usr/include' / multiarch]
bpf_compile = bpf_clang + ['-I' + meson.project_source_root() / 'include']

runtimes = []
foreach transport, flags : {'module': ['-DWITH_MODULE'], 'ringbuf': []}
  runtimes += custom_target('runtime_' + transport,
    input: 'runtime.bpf.c',
    output: 'runtime_' + transport + '.o.bin',
    depfile: 'runtime_' + transport + '.d',
    command: bpf_compile + flags + ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
endforeach

core_sources += custom_target('runtimes.c',
  input: runtimes,
  output: 'runtimes.c',
  capture: true,
  command: [embed, '@INPUT@'])
