core_sources += files(
  'expr.c', 'hit.c', 'output.c', 'program.c', 'read.c', 'scope.c', 'select.c', 'store.c',
  'syscall.c')
