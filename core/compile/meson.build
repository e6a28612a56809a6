core_sources += files(
  'arithmetic.c', 'call.c', 'expr.c', 'hit.c', 'output.c', 'program.c', 'read.c', 'scope.c',
  'select.c', 'span.c', 'store.c', 'submit.c', 'syscall.c', 'table.c', 'text.c', 'tree.c')
