core_sources = files(
  'base/arena.c', 'base/baton.c', 'base/diag.c', 'base/digits.c', 'base/escape.c', 'base/events.c',
  'base/index.c', 'base/number.c', 'base/suggest.c', 'base/text.c', 'base/vec.c', 'base/worker.c',

  'kernel/arch.c', 'kernel/ctype.c', 'kernel/kernel.c', 'kernel/ksyms.c', 'kernel/ksyms_read.c',
  'kernel/modules.c', 'kernel/restrictions.c', 'kernel/system.c', 'kernel/tracepoints.c',
  'kernel/types.c',

  'process/binary.c', 'process/mappings.c', 'process/process.c', 'process/usyms.c',

  'record/field.c', 'record/flags.c', 'record/layout.c', 'record/names.c', 'record/recipe.c',
  'record/record.c', 'record/sink.c', 'record/stack.c', 'record/types.c',

  'bpf/code.c', 'bpf/ksyms.c', 'bpf/maps.c',

  'lang/check.c', 'lang/glob.c', 'lang/lines.c', 'lang/members.c', 'lang/parse_clauses.c',
  'lang/parse_expr.c', 'lang/parse_fetch.c', 'lang/plan.c', 'lang/print.c', 'lang/scan.c',
  'lang/typing.c', 'lang/variables.c',

  'compile/actions.c', 'compile/clauses.c', 'compile/entry.c', 'compile/field.c',
  'compile/filter.c', 'compile/path.c', 'compile/program.c', 'compile/scope.c', 'compile/submit.c',
  'compile/value.c',

  'state/print.c', 'state/table.c',

  'source/attachment.c', 'source/definition.c', 'source/functions.c', 'source/sites.c',
  'source/target.c', 'source/target_text.c', 'source/uprobe.c',

  'source/kprobe/events.c', 'source/kprobe/fields.c', 'source/kprobe/kprobe.c',
  'source/kprobe/shortcuts.c',

  'source/tracepoint/hints.c', 'source/tracepoint/tracepoint.c',

  'source/object/calls.c', 'source/object/clauses.c', 'source/object/link.c',
  'source/object/object.c', 'source/object/prologue.c', 'source/object/result.c',
  'source/object/source.c', 'source/object/stacks.c',

  'stream/cursor.c', 'stream/drain.c', 'stream/history.c', 'stream/module.c', 'stream/reader.c',
  'stream/ringbuf.c', 'stream/snapshot.c', 'stream/store.c',

  'export/datevent.c', 'export/datpages.c', 'export/flame.c', 'export/metrics.c',
  'export/perfetto.c', 'export/tracedat.c',

  'host/features.c', 'host/listings.c', 'host/scope.c',

  'instance/commands.c', 'instance/define.c', 'instance/probe.c', 'instance/refresh.c',
  'instance/refusal.c', 'instance/tracer.c',
)
subdir('source/object')

core_includes = [include_directories('.'), public_includes]
core = declare_dependency(
  link_with: static_library('core', core_sources, pic: false,
    include_directories: core_includes, dependencies: libraries),
  include_directories: core_includes,
  dependencies: libraries)
