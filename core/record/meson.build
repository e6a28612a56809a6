core_sources += files(
  'buffer.c', 'field.c', 'flags.c', 'flatten.c', 'layout.c', 'names.c', 'parts.c', 'pretty.c',
  'pretty_record.c', 'record.c', 'sink.c', 'stack.c', 'tree.c', 'types.c')
