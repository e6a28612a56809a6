core_sources += files(
  'cgroups.c', 'host.c', 'paths.c', 'pipeline.c', 'scope.c', 'unwinder.c')
