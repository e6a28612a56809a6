options_source = files('options.c')
fs_sources = options_source + files(
  'attributes.c', 'caller.c', 'capture.c', 'handle.c', 'main.c', 'mount.c',
  'operations.c', 'sizes.c', 'stream.c', 'tree.c', 'view.c')
