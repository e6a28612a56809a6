core_sources += files(
  'cgroups.c', 'host.c', 'hotplug.c', 'paths.c', 'pids.c', 'pipeline.c', 'scope.c', 'unwinder.c')
