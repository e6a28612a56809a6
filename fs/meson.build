options_source = files('options.c')
fs_sources = options_source + files(
  'ctl.c', 'exec.c', 'folders.c', 'handle.c', 'help.c', 'loop.c', 'main.c', 'mount.c',
  'operations.c', 'reply_pool.c', 'splice.c', 'stream.c', 'tree.c', 'view.c')
