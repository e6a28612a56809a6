core_sources += files('flame.c', 'metrics.c', 'perfetto.c', 'tracedat.c', 'trees.c')
