core_sources += files(
  'attach.c', 'code.c', 'context.c', 'functions.c', 'list.c', 'uprobe.c', 'usdt_sites.c', 'ways.c')
