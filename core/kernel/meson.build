core_sources += files(
  'arch' / processor + '.c',
  'arch/registers.c', 'ctype.c', 'declaration.c', 'kernel.c', 'ksyms.c', 'ksyms_past.c',
  'modules.c', 'syscalls.c', 'system.c', 'tracepoints.c', 'types.c')
