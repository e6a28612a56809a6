# Modules that the system tests load.
if get_option('kernel_headers') != ''
  custom_target('other-abi.ko',
    input: module_sources,
    depend_files: '../../include/tracefs/abi.h',
    output: 'other-abi.ko',
    command: [find_program('build-other-abi'), get_option('kernel_headers'), '@PRIVATE_DIR@', '@OUTPUT@'],
    build_by_default: true)
  foreach name : ['branches', 'decoys', 'gadget', 'overrun', 'quota', 'shapes', 'specimen', 'tenant']
    custom_target(name + '.ko',
      input: name + '.c',
      output: name + '.ko',
      command: [find_program('build-single'), get_option('kernel_headers'), '@INPUT@', '@PRIVATE_DIR@', '@OUTPUT@'],
      env: kbuild_env,
      build_by_default: true)
  endforeach
  foreach name : ['gadget', 'quota']
    custom_target(name + '-rebuilt.ko',
      input: name + '.c',
      output: name + '-rebuilt.ko',
      command: [find_program('build-single'), get_option('kernel_headers'), '@INPUT@', '@PRIVATE_DIR@', '@OUTPUT@'],
      env: {'KCFLAGS': kbuild_env['KCFLAGS'] + ' -DREBUILT'},
      build_by_default: true)
  endforeach
endif
