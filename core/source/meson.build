core_sources += files(
  'attachment.c', 'clock.c', 'definition.c', 'fentry.c', 'functions.c', 'kprobe/events.c',
  'kprobe/fields.c', 'kprobe/kprobe.c', 'kprobe/tree.c', 'probed.c', 'registers.c',
  'sampler.c', 'sites.c', 'sources.c', 'spots.c', 'syscall/prototype.c',
  'syscall/syscall.c', 'target.c',
  'tracepoint/tracepoint.c', 'watch.c', 'words.c')
