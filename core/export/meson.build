core_sources += files(
  'datevent.c', 'datpages.c', 'flame.c', 'metrics.c', 'perfetto.c', 'tar.c', 'tracedat.c',
  'trees.c')
