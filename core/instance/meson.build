core_sources += files(
  'arming.c', 'commands.c', 'counts.c', 'define.c', 'follow.c', 'instance.c', 'instant.c',
  'intervals.c', 'mappings.c', 'modules.c', 'named.c', 'owners.c', 'probe.c', 'refusal.c',
  'report.c', 'rings.c', 'scope_files.c', 'session.c', 'spans.c', 'stream.c', 'tracer.c')
