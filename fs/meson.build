options_source = files('options.c')
fs_sources = options_source + files(
  'caller.c', 'capture.c', 'handle.c', 'main.c', 'mount.c', 'operations.c', 'stream.c', 'tree.c',
  'view.c')
