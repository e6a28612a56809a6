core_sources += files(
  'buckets.c', 'dict.c', 'open.c', 'pretty_rows.c', 'print.c', 'rows.c',
  'span.c', 'table.c', 'user_map.c')
