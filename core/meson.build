core_sources = files(
  'util/arena.c', 'util/baton.c', 'util/diag.c', 'util/digits.c', 'util/escape.c',
  'util/events.c', 'util/index.c', 'util/number.c', 'util/suggest.c', 'util/text.c',
  'util/vec.c', 'util/worker.c',

  'kernel/arch.c', 'kernel/binary.c', 'kernel/ctype.c', 'kernel/kernel.c', 'kernel/ksyms.c',
  'kernel/ksyms_read.c', 'kernel/modules.c', 'kernel/process.c', 'kernel/restrictions.c',
  'kernel/system.c', 'kernel/tracepoints.c', 'kernel/types.c', 'kernel/usyms.c',

  'format/layout.c', 'format/recipe.c', 'format/record.c',
  'format/sink.c', 'format/stack.c', 'format/types.c',

  'parse/action.c', 'parse/definition.c', 'parse/field.c', 'parse/filter.c', 'parse/lines.c',
  'parse/print.c', 'parse/scan.c', 'parse/target.c',

  'resolve/fetch.c', 'resolve/filter.c', 'resolve/functions.c', 'resolve/glob.c',
  'resolve/hints.c', 'resolve/outputs.c', 'resolve/plan.c', 'resolve/resolve.c',
  'resolve/tracepoints.c', 'resolve/types.c', 'resolve/uprobes.c', 'resolve/variables.c',

  'emit/actions.c', 'emit/clauses.c', 'emit/code.c', 'emit/entry.c', 'emit/field.c',
  'emit/filter.c', 'emit/maps.c', 'emit/path.c', 'emit/program.c', 'emit/scope.c',
  'emit/submit.c', 'emit/symbols.c', 'emit/value.c',

  'attach/kprobe.c', 'attach/kprobe_events.c', 'attach/kprobe_fields.c', 'attach/mappings.c',
  'attach/shortcuts.c', 'attach/unit.c',

  'transport/module.c', 'transport/ringbuf.c',

  'stream/cursor.c', 'stream/drain.c', 'stream/history.c', 'stream/reader.c',
  'stream/snapshot.c', 'stream/store.c',

  'table/print.c', 'table/table.c',

  'control/commands.c', 'control/define.c', 'control/features.c', 'control/listings.c',
  'control/part.c', 'control/probe.c', 'control/refresh.c', 'control/refusal.c',
  'control/scope.c', 'control/tracer.c',
)
subdir('export')
subdir('object')

core_includes = [include_directories('.'), public_includes]
core = declare_dependency(
  link_with: static_library('core', core_sources, pic: false,
    include_directories: core_includes, dependencies: libraries),
  include_directories: core_includes,
  dependencies: libraries)
