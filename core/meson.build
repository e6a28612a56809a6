embed = find_program('embed')
core_sources = []
foreach folder : ['base', 'kernel', 'process', 'record', 'bpf', 'lang', 'compile', 'state', 'source',
                  'source/object', 'source/uprobe', 'stream', 'export', 'host', 'instance']
  subdir(folder)
endforeach

core_sources += custom_target('flame_script.c', input: 'export/flame_script.js',
  output: 'flame_script.c', capture: true, command: [embed, '@INPUT@'])
syscall_headers = {'syscalls_native': 'asm/unistd.h'}
if processor == 'x86_64'
  syscall_headers += {'syscalls_32': 'asm/unistd_32.h'}
endif
foreach name, header : syscall_headers
  core_sources += custom_target(name + '.c', output: name + '.c', capture: true,
    command: [find_program('kernel/list-syscalls'), name, header, cc.cmd_array()])
endforeach
runtime = custom_target('runtime_object', input: 'runtime/all.bpf.c',
  output: 'runtime_object.bin', depfile: 'runtime_object.d',
  command: bpf_compile + ['-g0', '-mcpu=v2', '-Wextra', '-Wno-unused-parameter',
    '-Wno-missing-field-initializers', '-fno-addrsig',
    '-I' + meson.current_source_dir(), '-include', 'kernel/arch' / processor + '.h',
    '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
core_sources += custom_target('runtime_object.c', input: runtime, output: 'runtime_object.c',
  capture: true, command: [embed, '@INPUT@'])

core_includes = [include_directories('.'), public_includes]
core = declare_dependency(
  link_with: static_library('core', core_sources, pic: false,
    include_directories: core_includes, dependencies: libraries),
  include_directories: core_includes,
  dependencies: libraries)
