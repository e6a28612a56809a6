core_sources += files(
  'arena.c', 'budget.c', 'diag.c', 'escape.c', 'events.c', 'index.c',
  'number.c', 'spool.c', 'text.c', 'vec.c', 'worker.c')
