module_sources = files(
  'Kbuild', 'event.h', 'internal.h', 'kfuncs.c', 'loads.c', 'pmu.c', 'ring.c')

if get_option('kernel_headers') != ''
  custom_target('tracefs_bpf.ko',
    input: module_sources,
    depend_files: '../include/tracefs/abi.h',
    output: 'tracefs_bpf.ko',
    command: [find_program('build-copy'), get_option('kernel_headers'), '@PRIVATE_DIR@', '@OUTPUT@'],
    env: kbuild_env,
    build_by_default: true)
endif
