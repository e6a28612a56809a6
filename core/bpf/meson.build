core_sources += files(
  'code.c', 'features.c', 'link.c', 'load.c', 'maps.c', 'orc.c', 'programs.c', 'simplify.c')
