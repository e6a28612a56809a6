core_sources += files(
  'attach.c', 'code.c', 'context.c', 'entry.c', 'file.c', 'findings.c', 'functions.c', 'linkage.c',
  'list.c', 'match.c', 'uprobe.c', 'usdt.c', 'usdt_sites.c', 'ways.c')
