executable('workload', 'workload.c', c_args: '-fno-omit-frame-pointer')
executable('merge', 'merge.c', dependencies: core)
executable('loads', 'loads.c', c_args: '-fno-omit-frame-pointer',
           dependencies: dependency('threads'))
executable('deep', 'deep.c')
