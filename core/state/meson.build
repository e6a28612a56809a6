core_sources += files(
  'buckets.c', 'calls.c', 'collect.c', 'dict.c', 'entries.c', 'interval.c', 'open.c', 'pieces.c',
  'pretty_rows.c', 'print.c', 'rows.c', 'span.c', 'table.c', 'totals.c', 'unfinished.c',
  'user_map.c')
