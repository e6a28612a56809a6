# Modules that the system tests load.
if get_option('kernel_headers') != ''
  custom_target('other-abi.ko',
    input: module_sources,
    depend_files: '../../include/tracefs/abi.h',
    output: 'other-abi.ko',
    command: [find_program('build-other-abi'), get_option('kernel_headers'), '@PRIVATE_DIR@', '@OUTPUT@'],
    build_by_default: true)
  custom_target('decoys.ko',
    input: 'decoys.c',
    output: 'decoys.ko',
    command: [find_program('build-decoys'), get_option('kernel_headers'), '@PRIVATE_DIR@', '@OUTPUT@'],
    build_by_default: true)
endif
