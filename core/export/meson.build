core_sources += files('flame.c', 'metrics.c', 'perfetto.c', 'tar.c', 'tracedat.c', 'trees.c')
