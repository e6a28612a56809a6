# What the system tests trace, and read with.
program_args = ['-D_GNU_SOURCE', '-fno-omit-frame-pointer', '-mno-omit-leaf-frame-pointer']

foreach name : ['workload', 'seek', 'reader', 'bpf-objects', 'expressions', 'bloat', 'provoke',
                'network', 'counter']
  executable(name, name + '.c', c_args: program_args,
             dependencies: dependency('threads'))
endforeach

# Unoptimised, so that each function keeps its frame and its arguments.
callee_args = program_args + ['-O0']
libcallee = shared_library('callee', 'libcallee.c', c_args: callee_args)
callee = executable('callee', 'callee.c', c_args: callee_args, link_with: libcallee, pie: true)
executable('awkward', 'awkward.c', c_args: callee_args, pie: true)
executable('awkward-rebuilt', 'awkward.c', c_args: callee_args + '-DREBUILT', pie: true)
executable('waits', 'waits.c', c_args: callee_args, pie: true,
           dependencies: [dependency('threads'), cc.find_library('m')])
# As docs/guide.md has its reader build it.
executable('shop', '../../examples/shop.c', c_args: ['-O1', '-g', '-fno-inline'])
executable('stalling', 'stalling.c', c_args: program_args, dependencies: fuse)
subdir('foreign')

foreach name : ['ring-abuse', 'symbols']
  executable(name, name + '.c', dependencies: core)
endforeach

wrapped = []
foreach name : ['malloc', 'calloc', 'realloc', 'reallocarray', 'strdup', 'vasprintf']
  wrapped += '-Wl,--wrap=' + name
endforeach
executable('tracefs-failing', 'fail-allocation.c', link_args: wrapped,
           objects: daemon.extract_all_objects(recursive: false), dependencies: [core, fuse])

executable('tracefs-lacking', 'forget-function.c',
           link_args: ['-Wl,--wrap=kernel_function_id'],
           objects: daemon.extract_all_objects(recursive: false), dependencies: [core, fuse])
