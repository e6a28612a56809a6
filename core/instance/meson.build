core_sources += files(
  'arming.c', 'batch.c', 'commands.c', 'counts.c', 'cpus.c', 'define.c', 'follow.c', 'formers.c',
  'inlets.c', 'instance.c', 'instant.c', 'intervals.c', 'mappings.c', 'modules.c', 'named.c',
  'owners.c', 'probe.c', 'refusal.c', 'report.c', 'report_counts.c', 'report_listings.c',
  'report_records.c', 'report_state.c', 'report_tables.c', 'rings.c', 'scope_files.c', 'session.c',
  'span_maps.c', 'spans.c', 'stream.c', 'tracer.c')
