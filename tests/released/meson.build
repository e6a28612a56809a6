# Each folder has files of that release, as they were. tests/system/released.bats uses them.
released_include = meson.current_source_dir() / '0.1.0/include'

foreach name, source : {'ancestry': '0.1.0/examples/bpf/ancestry.bpf.c',
                        'signals': '0.1.0/examples/bpf/signals.bpf.c',
                        'output': '../bpf/output.bpf.c'}
  custom_target('released-' + name + '.o', input: source, output: name + '.o',
    build_by_default: true,
    command: bpf_clang + ['-I' + released_include, '-D__TARGET_ARCH_x86',
                          '-c', '@INPUT@', '-o', '@OUTPUT@'])
endforeach
custom_target('released-output-0.2.0.o', input: '../bpf/output.bpf.c', output: 'output-0.2.0.o',
  build_by_default: true,
  command: bpf_clang + ['-I' + meson.current_source_dir() / '0.2.0/include', '-D__TARGET_ARCH_x86',
                        '-c', '@INPUT@', '-o', '@OUTPUT@'])

# Only for the kernel that it was released for, so scripts/test asks for it.
if get_option('kernel_headers') != ''
  alias_target('released-module', custom_target('released.ko', output: 'released.ko',
    command: [find_program('0.1.0/kmod/build-copy'), get_option('kernel_headers'),
              '@PRIVATE_DIR@', '@OUTPUT@']))
endif
