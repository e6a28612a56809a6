core_sources += files(
  'cursor.c', 'drain.c', 'history.c', 'inlet.c', 'module.c', 'reader.c', 'ringbuf.c', 'snapshot.c',
  'spared.c', 'store.c')
