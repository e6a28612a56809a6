core_sources += files(
  'call.c', 'expr.c', 'hit.c', 'output.c', 'program.c', 'read.c', 'scope.c', 'select.c', 'store.c',
  'submit.c', 'syscall.c', 'table.c')
