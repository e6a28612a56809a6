# These need further compilers, so only scripts/test asks for them.
alias_target('foreign-programs',
  custom_target('gopher', input: 'gopher.go', output: 'gopher',
    env: {'GOCACHE': meson.current_build_dir() / 'go-cache', 'CGO_ENABLED': '0'},
    command: ['env', 'go', 'build', '-o', '@OUTPUT@', '@INPUT@']),
  custom_target('thrower', input: 'thrower.cc', output: 'thrower',
    command: ['env', 'g++', '-o', '@OUTPUT@', '@INPUT@']),
  custom_target('narrow', input: 'narrow.c', output: 'narrow',
    command: [cc.cmd_array(), '-m32', '-nostdlib', '-static', '-fno-pie', '-estart',
              '-o', '@OUTPUT@', '@INPUT@']))
