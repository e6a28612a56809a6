core_sources += files(
  'cgroups.c', 'host.c', 'paths.c', 'pids.c', 'pipeline.c', 'scope.c', 'unwinder.c')
