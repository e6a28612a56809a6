core_sources += files(
  'arena.c', 'budget.c', 'diag.c', 'digits.c', 'escape.c', 'events.c', 'index.c',
  'number.c', 'spool.c', 'suggest.c', 'text.c', 'vec.c', 'worker.c')
