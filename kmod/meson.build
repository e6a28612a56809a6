module_sources = files(
  'Kbuild', 'buffers.c', 'buffers.h', 'compat.h', 'event.c', 'event.h', 'kfuncs.c',
  'kfuncs.h', 'loads.c', 'loads.h', 'pmu.c', 'ring.c', 'ring.h')

if get_option('kernel_headers') != ''
  custom_target('tracefs_bpf.ko',
    input: module_sources,
    depend_files: '../include/tracefs/abi.h',
    output: 'tracefs_bpf.ko',
    command: [find_program('build-copy'), get_option('kernel_headers'), '@PRIVATE_DIR@', '@OUTPUT@'],
    env: kbuild_env,
    build_by_default: true)
endif
